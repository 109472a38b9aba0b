import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { button, heading, table } from "../widgets.js";
import { when } from "../words.js";

const PAGE = 100;

export async function auditPage() {
  const lines = [],
    list = h("div.card.flush"),
    older = button("Show older", load);

  async function load() {
    const more = await api.get("/audit", { before: lines.at(-1)?.id, limit: PAGE });
    lines.push(...more);
    older.hidden = more.length < PAGE;
    fill(
      list,
      table(
        [
          ["Time", (line) => when(line.time)],
          ["Who", (line) => h("span.whole", line.user, h("small", ` ${line.address}`))],
          ["Action", (line) => h("strong", line.action)],
          ["Detail", (line) => line.detail],
        ],
        lines,
        "Nothing has happened yet.",
      ),
    );
  }

  await load();
  return [heading("Audit log"), list, older];
}
