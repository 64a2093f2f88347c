// Draws each figure in the page's own colours, and again whenever the theme, the width or the medium changes.
"use strict";

function draw(chart) {
  const style = getComputedStyle(chart);
  const colour = (name) => style.getPropertyValue(name).trim();
  const { data, layout } = JSON.parse(chart.dataset.figure, (key, value) => (key === "color" ? colour(value) : value));
  const axis = (own) => ({
    gridcolor: colour("--rule"),
    zeroline: false,
    automargin: true,
    fixedrange: true,
    ...own,
    ticklabelstandoff: 4,
    title: { standoff: 10, font: { size: 12 }, ...own.title },
  });
  const themed = {
    ...layout,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
    width: chart.clientWidth,
    height: chart.clientHeight,
    margin: { l: 10, r: 18, t: 30, b: 10 },
    font: { family: style.fontFamily, size: 12, color: colour("--muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
  };
  Plotly.react(chart, data, themed, { displayModeBar: false });
}

const charts = document.querySelectorAll(".chart");
const resized = new ResizeObserver((entries) => entries.forEach((entry) => draw(entry.target)));
charts.forEach((chart) => resized.observe(chart));
for (const query of ["(prefers-color-scheme: dark)", "print"]) {
  matchMedia(query).addEventListener("change", () => charts.forEach(draw));
}
