"""Time the reading of bank messages, from files on disk to the payment table, and one request body at a time.

    python benchmarks/messages.py [--messages N] [--batch-gb GB]

pyiso20022 (in the extra `bench`) only parses the same XML into its objects, in the same run. `--batch-gb`
also streams one pacs.008 of that size through `payweir read`, and reports its peak memory.
"""

import argparse
import random
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl
from pyiso20022.pacs.pacs_008_001_08 import Document
from timing import best_seconds, run_command
from xsdata.formats.dataclass.parsers import XmlParser

import payweir
from payweir.payments.messages import read_body

MT103 = """\
{{1:F01VNTADEFFAXXX0412000077}}{{2:O103{clock}2603{day}QLRKGB2LAXXX08150003312603{day}{clock}N}}\
{{3:{{121:{uetr}}}}}{{4:
:20:REF{number}
:23B:CRED
:32A:2603{day}EUR{units},{cents}
:50K:/{payer}
CUSTOMER {payer} LTD
12 MILL LANE
LEEDS
:57A:VNTADEFF
:59:/DE893704004405{payee}
SUPPLIER {payee} GMBH
KASSEL
:70:INVOICE {number}
:71A:SHA
-}}{{5:{{CHK:0A1B2C3D4E5F}}}}
"""
HEAD = """\
<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pacs.008.001.08"><FIToFICstmrCdtTrf>
<GrpHdr><MsgId>M{number}</MsgId><CreDtTm>2026-03-{day}T{time}Z</CreDtTm><NbOfTxs>{count}</NbOfTxs>
<SttlmInf><SttlmMtd>INDA</SttlmMtd></SttlmInf></GrpHdr>
"""
TRANSACTION = """\
<CdtTrfTxInf>
<PmtId><InstrId>REF{number}</InstrId><EndToEndId>E2E{number}</EndToEndId><UETR>{uetr}</UETR></PmtId>
<IntrBkSttlmAmt Ccy="EUR">{units}.{cents}</IntrBkSttlmAmt><IntrBkSttlmDt>2026-03-{day}</IntrBkSttlmDt>
<ChrgBr>SHAR</ChrgBr>
<InstgAgt><FinInstnId><BICFI>QLRKGB2L</BICFI></FinInstnId></InstgAgt>
<InstdAgt><FinInstnId><BICFI>VNTADEFF</BICFI></FinInstnId></InstdAgt>
<Dbtr><Nm>Customer {payer} Ltd</Nm>
<PstlAdr><StrtNm>Mill Lane</StrtNm><TwnNm>Leeds</TwnNm><Ctry>GB</Ctry></PstlAdr></Dbtr>
<DbtrAcct><Id><Othr><Id>{payer}</Id></Othr></Id></DbtrAcct>
<DbtrAgt><FinInstnId><BICFI>QLRKGB2L</BICFI></FinInstnId></DbtrAgt>
<CdtrAgt><FinInstnId><BICFI>VNTADEFF</BICFI></FinInstnId></CdtrAgt>
<Cdtr><Nm>Supplier {payee} GmbH</Nm><PstlAdr><TwnNm>Kassel</TwnNm><Ctry>DE</Ctry></PstlAdr></Cdtr>
<CdtrAcct><Id><IBAN>DE893704004405{payee}</IBAN></Id></CdtrAcct>
<RmtInf><Ustrd>Invoice {number}</Ustrd></RmtInf>
</CdtTrfTxInf>
"""
TAIL = "</FIToFICstmrCdtTrf></Document>\n"
PACS008 = HEAD + TRANSACTION + TAIL


def filled(template: str, count: int, *, in_message: int = 1) -> Iterator[str]:
    chance = random.Random(0)
    for number in range(count):
        hour, minute = f"{chance.randrange(24):02}", f"{chance.randrange(60):02}"
        yield template.format(
            number=number,
            count=in_message,
            uetr=uuid.UUID(int=chance.getrandbits(128), version=4),
            day=f"{chance.randint(1, 28):02}",
            clock=hour + minute,
            time=f"{hour}:{minute}:{chance.randrange(60):02}",
            units=chance.randrange(100_000),
            cents=chance.randint(10, 99),
            payer=chance.randrange(10**7, 10**8),
            payee=chance.randrange(10**7, 10**8),
        )


def batch(count: int) -> Iterator[str]:
    yield from filled(HEAD, 1, in_message=count)
    yield from filled(TRANSACTION, count)
    yield TAIL


def as_file(path: Path, texts: Iterable[str]) -> Path:
    with path.open("w") as file:
        file.writelines(texts)
    return path


def as_folder(path: Path, texts: Iterable[str]) -> Path:
    path.mkdir()
    for number, text in enumerate(texts):
        (path / f"{number}.txt").write_text(text)
    return path


def race(name: str, count: int, ours: Callable[[], int], peer: Callable[[], object] | None = None) -> None:
    assert ours() == count
    seconds, *peers = best_seconds(ours, *filter(None, [peer]))
    against = "".join(f"{count / theirs:>12,.0f}{theirs / seconds:>7.1f}x" for theirs in peers)
    print(f"{name:<34}{count:>9,}{count / seconds:>12,.0f}{against}", flush=True)


def reading(path: Path) -> Callable[[], int]:
    return lambda: len(payweir.read(path))


def posting(bodies: list[bytes]) -> Callable[[], int]:
    return lambda: sum(len(read_body(body).payments) for body in bodies)


def stream(folder: Path, gigabytes: float) -> None:
    count = int(gigabytes * 1e9 / len(next(filled(TRANSACTION, 1))))
    source, output = as_file(folder / "large.xml", batch(count)), folder / "large.parquet"
    seconds, peak_gb = run_command("read", source, "-o", output)
    table = pl.read_parquet(output)
    assert len(table) == count
    # Polars' estimate counts a text's bytes, but not the 16 that each cell takes to point at or hold them.
    long_texts = pl.col(pl.String).str.len_bytes()
    cells = sum(16 if dtype == pl.String else 8 for dtype in table.dtypes) * count
    table_gb = (cells + sum(table.select(long_texts.filter(long_texts > 12).sum()).row(0))) / 1e9
    print(
        f"{source.stat().st_size / 1e9:.2f} GB, {count:,} transactions: {seconds:.0f} s, peak {peak_gb:.2f} GB, "
        f"of which the table is {table_gb:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--messages", type=int, default=5000, help="how many of XML; MT takes ten times that")
    parser.add_argument("--batch-gb", type=float)
    options = parser.parse_args()
    count, peer = options.messages, XmlParser()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.batch_gb:
            return stream(folder, options.batch_gb)
        print(f"{'Input':<34}{'Payments':>9}{'Per second':>12}{'pyiso20022':>12}{'Ratio':>8}")
        race("MT103, one file", 10 * count, reading(as_file(folder / "all.fin", filled(MT103, 10 * count))))
        race("MT103, a file each", count, reading(as_folder(folder / "mt", filled(MT103, count))))
        race("MT103, a request body each", count, posting([x.encode() for x in filled(MT103, count)]))

        whole = as_file(folder / "batch.xml", batch(count))
        race("pacs.008, one batch", count, reading(whole), lambda: peer.from_path(whole, Document))
        files = as_folder(folder / "mx", filled(PACS008, count))
        race(
            "pacs.008, a file each",
            count,
            reading(files),
            lambda: [peer.from_path(path, Document) for path in files.iterdir()],
        )
        bodies = [text.encode() for text in filled(PACS008, count)]
        race(
            "pacs.008, a request body each",
            count,
            posting(bodies),
            lambda: [peer.from_bytes(body, Document) for body in bodies],
        )
    return None


if __name__ == "__main__":
    main()
