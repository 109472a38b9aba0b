// All cameras, with their health.
import { api, isAdmin } from "../api.js";
import { h, refill } from "../dom.js";
import { ask, badge, button, choice, field, heading, keepDoing, showSecret, table } from "../widgets.js";
import { percent, when } from "../words.js";

const STATES = {
  online: ["Online", "good"],
  offline: ["Offline", "bad"],
  new: ["Not connected yet"],
  revoked: ["Revoked"],
};
const ROLES = { entry: "Entry", exit: "Exit", none: "Not counted" };
export const DIRECTIONS = ["down", "up", "left", "right", "approaching", "receding"];

export const stateOf = (camera) =>
  camera.state === "online" && camera.alerts.length ? badge("Needs attention", "warn") : badge(...STATES[camera.state]);

export const placeOf = ({ profile }) => `${profile.site} · ${ROLES[profile.role]}`;

export async function camerasPage({ signal }) {
  const notes = h("div.alerts"),
    list = h("div.card.flush");
  const beat = (camera) => (camera.state === "online" && camera.heartbeat) || {};

  async function load() {
    const [cameras, alerts] = await Promise.all([api.get("/cameras"), api.get("/alerts")]);
    notes.hidden = !alerts.length;
    refill(
      notes,
      alerts.map(({ camera, message }) => h("p.note.bad", camera && h("strong", `${camera}: `), message)),
    );
    cameras.sort((a, b) => (b.alerts.length > 0) - (a.alerts.length > 0));
    refill(
      list,
      table(
        [
          [
            "Camera",
            (camera) => [
              h("a", { href: `#/cameras/${camera.id}` }, h("strong", camera.id)),
              h("small", ` ${placeOf(camera)}`),
            ],
          ],
          [
            "State",
            (camera) => [stateOf(camera), camera.state === "offline" && h("small", " since ", when(camera.last_seen))],
          ],
          ["Frames/s", (camera) => beat(camera).fps?.toFixed(0), true],
          ["Read rate", (camera) => percent(beat(camera).read_rate), true],
          ["Backlog", (camera) => beat(camera).backlog?.toLocaleString(), true],
          [
            "Lists",
            (camera) => camera.state === "online" && (camera.lists_current ? "Current" : h("span.warn", "Behind")),
            true,
          ],
        ],
        cameras,
        "No camera yet. Add one to get its token.",
      ),
    );
  }

  const add = () =>
    ask(
      "Add a camera",
      [
        field(
          "Id",
          { name: "id", required: true, autocapitalize: "none", placeholder: "north-gate" },
          "As in its configuration file",
        ),
        profileFields({ site: "main", role: "entry", barrier: true }),
      ],
      "Add",
      async ({ id, ...values }) => {
        showToken(id.trim(), await api.post("/cameras", { id, ...profileFrom(values) }));
        await load();
      },
    );

  await load();
  keepDoing(signal, 2000, load);
  return [heading("Cameras", isAdmin() && button("Add camera", add, "primary")), notes, list];
}

export function profileFields({ site, role, barrier, outward }) {
  const ways = [["", "No, they leave elsewhere"], ...DIRECTIONS.map((name) => [name, `Yes, moving ${name}`])];
  return [
    h(
      "div.columns",
      field("Site", { name: "site", value: site, required: true }),
      choice("Role", "role", Object.entries(ROLES), role),
    ),
    choice("Do cars also leave through this entry?", "outward", ways, outward),
    h(
      "label.check",
      h("input", { type: "checkbox", name: "barrier", checked: barrier }),
      "A barrier stops refused cars",
    ),
  ];
}

export const profileFrom = ({ site, role, barrier, outward }) => ({
  site,
  role,
  barrier: Boolean(barrier),
  outward: outward || null,
});

export function showToken(id, { token }) {
  showSecret(
    `The token of ${id}`,
    "Put this into the camera's configuration. It is shown only now. To go through a broker, give the broker's address instead.",
    `id = "${id}"\n\n[central]\nurl = "${location.origin}"\ntoken = "${token}"`,
  );
}
