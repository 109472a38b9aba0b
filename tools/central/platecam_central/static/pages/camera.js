// One camera: its health, the aiming view, its settings and its gate.
import { api, isAdmin } from "../api.js";
import { h, refill } from "../dom.js";
import { ask, button, card, confirmThen, facts, keepDoing, table, toast } from "../widgets.js";
import { duration, percent, spoken, when } from "../words.js";
import { aimingView } from "./aiming.js";
import { placeOf, profileFields, profileFrom, showToken, stateOf } from "./cameras.js";

export async function cameraPage({ id, signal }) {
  const path = `/cameras/${id}`;
  const state = h("span.grow"),
    alerts = h("div.alerts"),
    health = h("div"),
    history = h("div");
  const aim = aimingView(path, signal);
  let camera;

  async function load() {
    const [latest, events] = await Promise.all([api.get(path), api.get(`${path}/events`)]);
    camera = latest;
    aim.update(camera);
    refill(state, stateOf(camera), h("small", ` ${placeOf(camera)}`));
    alerts.hidden = !camera.alerts.length;
    refill(
      alerts,
      camera.alerts.map(({ message }) => h("p.note.bad", message)),
    );
    refill(health, healthFacts(camera));
    refill(
      history,
      table(
        [
          ["Time", (event) => when(event.time)],
          [
            "What",
            (event) =>
              h(
                event.state === "ok" ? "span.good" : "span.bad",
                spoken(`${event.subject ?? event.event} ${event.state ?? ""}`),
              ),
          ],
          ["Detail", (event) => String(event.detail ?? "")],
        ],
        events.slice(0, 20),
        "It has reported no fault.",
      ),
    );
  }

  await load();
  keepDoing(signal, 2000, load);
  const edit = () =>
    ask(`Settings of ${id}`, profileFields(camera.profile), "Save", (values) =>
      api.put(path, profileFrom(values)).then(load),
    );
  return [
    h(
      "div.row",
      h("h1", id),
      state,
      isAdmin() && [button("Settings", edit), button("Open gate", () => openGate(id, path), "primary")],
    ),
    alerts,
    h("div.columns.wide-left", aim.picture, h("div.stack", aim.panel, card("Health", health))),
    card("Faults", history),
    isAdmin() && credentials(id, path, load),
  ];
}

function healthFacts({ heartbeat: beat, ...camera }) {
  const usual = camera.usual_read_rate == null ? "" : `, usually ${percent(camera.usual_read_rate)}`;
  const engineMs = Object.values(beat?.stage_ms ?? {}).reduce((sum, ms) => sum + ms, 0);
  return facts([
    [
      "Last heard",
      camera.last_seen
        ? [when(camera.last_seen), camera.transport && ` over ${camera.transport.toUpperCase()}`]
        : "Never",
    ],
    ["Lists", `${camera.lists_current ? "Current" : "Not confirmed"}, version ${camera.lists_version}`],
    ...(beat
      ? [
          ["Video", [beat.size?.join("×"), `${beat.fps.toFixed(1)} frames/s`, beat.source].filter(Boolean).join(", ")],
          ["Engine", engineMs ? `${engineMs.toFixed(2)} ms a frame` : null],
          ["Read rate", beat.read_rate == null ? null : percent(beat.read_rate) + usual],
          ["Backlog", beat.backlog.toLocaleString()],
          ["Running for", duration(beat.uptime_s)],
          ["Firmware", beat.firmware],
        ]
      : []),
  ]);
}

function openGate(id, path) {
  ask(
    `Open the gate at ${id}?`,
    h("p", "It gets one pulse, now or not at all. This is logged under your name."),
    "Open",
    async () => {
      const { result, detail } = await api.post(`${path}/open`, await api.post(`${path}/ticket`));
      if (result === "refused") throw new Error(`The camera refused: ${detail}`);
      if (result === "unconfirmed")
        throw new Error(
          "The camera did not answer. Look at the gate before you try again: a second pulse can close it.",
        );
      toast("The camera has opened the gate");
    },
  );
}

function credentials(id, path, reload) {
  const CUT_OFF = "It goes on working the gate with the lists that it has.";
  const act = (verb, question, text, action) => button(verb, () => confirmThen(question, text, verb, action), "danger");
  return card(
    "Access to this node",
    h(
      "div.row",
      act("Replace token", `Replace the token of ${id}?`, `The old one stops working at once. ${CUT_OFF}`, async () =>
        showToken(id, await api.post(`${path}/token`)),
      ),
      act("Revoke token", `Revoke the token of ${id}?`, `It can no longer report or get changes. ${CUT_OFF}`, () =>
        api.delete(`${path}/token`).then(reload),
      ),
      act("Remove camera", `Remove ${id}?`, `Its visits stay until they expire. ${CUT_OFF}`, () =>
        api.delete(path).then(() => (location.hash = "#/cameras")),
      ),
    ),
  );
}
