// Who is inside, and charts of occupancy and traffic.
import { api, isAdmin, queryOf } from "../api.js";
import { barChart } from "../chart.js";
import { fill, h, refill } from "../dom.js";
import { button, complain, heading, keepDoing, latestOnly, pager, select, table, tabs } from "../widgets.js";
import { duration, plateOf, when } from "../words.js";

const PAGE = 50;
const PERIODS = {
  day: { text: "24 hours", step: "hour", count: 24, label: { hour: "2-digit", minute: "2-digit" } },
  week: { text: "7 days", step: "day", count: 7, label: { weekday: "short" } },
  month: { text: "30 days", step: "day", count: 30, label: { day: "numeric", month: "short" } },
};

export async function insidePage({ query, signal }) {
  const sites = await api.get("/sites");
  if (!sites.length) return [heading("Inside"), h("p.card.empty", "There is no camera yet.")];
  const largest = sites.reduce((a, b) => (b.cameras.length > a.cameras.length ? b : a));
  const view = {
    site: (sites.find(({ name }) => name === query.get("site")) ?? largest).name,
    period: "day",
    state: "inside",
    offset: 0,
  };
  const warning = h("p.note.warn"),
    figures = h("div.figures"),
    charts = h("div.columns"),
    list = h("div.stack");
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  let charted = "";

  const fetchAll = latestOnly(({ site, period, state, offset }) =>
    Promise.all([
      api.get("/stays", { site, state, offset, limit: PAGE }),
      api.get("/chart", { site, step: PERIODS[period].step, count: PERIODS[period].count, timezone }),
    ]),
  );

  async function load() {
    const [page, chart] = (await fetchAll(view)) ?? [];
    if (!page) return;
    const blind = !sites.find(({ name }) => name === view.site).sees_exits;
    fill(
      warning,
      blind &&
        "No camera at this site sees cars leave, so they stay listed. Give a camera the role Exit in its settings.",
    );
    refill(
      figures,
      [
        [page.inside, "Inside now"],
        [sum(chart.entries), `Entries in ${PERIODS[view.period].text}`],
        [sum(chart.exits), `Exits in ${PERIODS[view.period].text}`],
        [page.median_seconds == null ? "–" : duration(page.median_seconds), "Median stay"],
      ].map(([value, name]) => h("div.card", h("strong", value.toLocaleString()), h("small", name))),
    );
    if (charted !== (charted = JSON.stringify(chart))) fill(charts, drawCharts(chart, PERIODS[view.period].label));
    refill(
      list,
      h("div.card.flush", staysTable(page.stays, view.state, load)),
      pager(view.offset, PAGE, page.total, (offset) => change({ offset })),
    );
  }

  const change = (changes) => (Object.assign(view, { offset: 0 }, changes), load().catch(complain));
  await load();
  keepDoing(signal, 5000, load);
  const chooseSite = {
    "aria-label": "Site",
    onchange: ({ target }) => (location.hash = `#/inside?${queryOf({ site: target.value })}`),
  };
  return [
    heading(
      "Inside",
      sites.length > 1 &&
        select(
          chooseSite,
          sites.map(({ name }) => [name, name]),
          view.site,
        ),
      tabs(
        Object.entries(PERIODS).map(([name, { text }]) => [name, text]),
        view.period,
        (period) => change({ period }),
      ),
    ),
    warning,
    figures,
    charts,
    h(
      "div",
      tabs(
        [
          ["inside", "Inside now"],
          ["left", "Have left"],
        ],
        view.state,
        (state) => change({ state }),
      ),
    ),
    list,
  ];
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

function drawCharts({ starts, visits, most_inside }, format) {
  const labels = starts.map((start) => new Date(start).toLocaleString([], format));
  const together = (...outcomes) => labels.map((_, i) => sum(outcomes.map((outcome) => visits[outcome][i])));
  return [
    barChart("Occupancy", labels, [{ name: "Most inside", tone: "accent", values: most_inside }]),
    barChart("Traffic", labels, [
      { name: "Opened", tone: "good", values: together("opened", "manual") },
      { name: "Seen", tone: "accent", values: together("read") },
      { name: "Refused", tone: "warn", values: together("refused", "blocked") },
      { name: "No plate", tone: "faint", values: together("no_read") },
    ]),
  ];
}

function staysTable(stays, state, reload) {
  const link = (visit, content) => h("a", { href: `#/visits/${visit.id}` }, content);
  const checkOut = ({ entry }) =>
    button("Mark as left", () => api.post(`/visits/${entry.id}/check-out`).then(reload), "small");
  return table(
    [
      ["Plate", ({ entry }) => [link(entry, plateOf(entry)), entry.name && h("small", ` ${entry.name}`)]],
      ["In", ({ entry }) => link(entry, when(entry.time)), true],
      state === "left" && ["Out", ({ exit }) => (exit ? link(exit, when(exit.time)) : "Not seen"), true],
      ["For", ({ seconds }) => seconds != null && duration(seconds), true],
      state === "inside" && isAdmin() && ["", checkOut],
    ].filter(Boolean),
    stays,
    state === "inside" ? "Nobody is inside." : "Nobody has left yet.",
  );
}
