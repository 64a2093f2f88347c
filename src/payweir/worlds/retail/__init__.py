"""The retail world: card payments and transfers of private customers, after Chongmankhong (2026)."""
