// The live picture with its hints, and the zone and direction drawn on it.
import { api, isAdmin } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { badge, button, card, choice, keepDoing, tabs, toast } from "../widgets.js";
import { percent } from "../words.js";
import { DIRECTIONS } from "./cameras.js";
import { zoneCanvas } from "./zone.js";

const EVERYWHERE = { polygon: [], direction: "any" };
const HELP = {
  zone: "Click to add a corner, drag one to move it, double-click to remove it. Only a plate inside the zone counts.",
  arrow: "Drag the way that arriving cars move. Cars that move against it do not open the gate.",
};

export function aimingView(path, signal) {
  const image = h("img", { alt: "The live picture", hidden: true }),
    waiting = h("p.empty");
  const stale = h("span.badge.stale", { hidden: true }, "Not live");
  const hints = h("div.hints"),
    controls = h("div.stack"),
    delivery = h("span");
  const canvas = zoneCanvas(() => drawControls());
  let camera,
    withPlates = null; // the last view that had any, so that the installer has time to read about them

  async function look() {
    if (camera.state !== "online") return void (stale.hidden = image.hidden);
    const { view } = await api.get(`${path}/view`);
    stale.hidden = Boolean(view) || image.hidden;
    if (!view) return;
    image.src = `data:image/jpeg;base64,${view.jpeg}`;
    [image.hidden, waiting.hidden] = [false, true];
    canvas.showPlates(view.size, view.plates);
    if (view.plates.length) withPlates = view;
    const advice = [...new Set([...view.hints, ...(withPlates?.hints ?? [])])];
    refill(
      hints,
      withPlates?.plates.map((plate) =>
        h("p", plate.text && [h("span.plate", plate.text), " "], h("small", measures(plate))),
      ),
      advice.map((hint) => h("p.note.warn", hint)),
      !advice.length &&
        (withPlates
          ? h("p.note.good", "The aim is good.")
          : h("p.note", "Drive a car up to see how wide its plate is.")),
    );
  }

  function update(latest) {
    const first = !camera;
    camera = latest;
    waiting.textContent = camera.state === "online" ? "Waiting for the picture…" : "The camera is not connected.";
    if (!canvas.tool) canvas.setZone(camera.zone ?? camera.heartbeat?.zone ?? EVERYWHERE);
    const origin = camera.zone ? "Zone is on the camera" : "Zone from its own configuration";
    refill(
      delivery,
      camera.state === "online" && (camera.zone_current ? badge(origin) : badge("Sending the zone", "warn")),
    );
    if (first) drawControls();
  }

  function use(tool) {
    canvas.useTool(tool);
    drawControls();
  }

  async function send(zone) {
    const saved = await api.put(`${path}/zone`, { zone });
    toast(saved.state === "online" ? "Sent to the camera" : "Saved. The camera gets it when it connects");
    stop(saved);
  }

  function stop(latest = camera) {
    canvas.useTool(null);
    update(latest);
    drawControls();
  }

  function drawControls() {
    if (!canvas.tool) {
      const draw = () => (image.hidden ? toast("Drawing needs the live picture", "bad") : use("zone"));
      return fill(controls, h("div.row", isAdmin() && button("Draw zone and direction", draw), delivery));
    }
    const { direction } = canvas.zone,
      drawn = Array.isArray(direction);
    const options = [
      ["any", "Any"],
      ...DIRECTIONS.map((name) => [name, name]),
      ...(drawn ? [["drawn", "As drawn"]] : []),
    ];
    const ways = choice("Direction of arriving cars", "direction", options, drawn ? "drawn" : direction);
    ways.onchange = ({ target }) =>
      canvas.setZone({ ...canvas.zone, direction: target.value === "drawn" ? direction : target.value });
    fill(
      controls,
      h(
        "div.row",
        tabs(
          [
            ["zone", "Zone"],
            ["arrow", "Direction"],
          ],
          canvas.tool,
          use,
        ),
        button("Clear zone", () => canvas.setZone({ ...canvas.zone, polygon: [] })),
      ),
      h("small", HELP[canvas.tool]),
      ways,
      h(
        "div.row",
        button("Send to camera", () => send(canvas.zone), "primary"),
        button("Cancel", () => stop()),
        camera.zone && button("Use its own", () => send(null)),
      ),
    );
  }

  keepDoing(signal, 200, look);
  return {
    update,
    picture: h("div.card.flush.viewer", image, waiting, canvas.element, stale),
    panel: card("Aim", controls, hints),
  };
}

const measures = ({ box, tilt_deg, text, confidence }) =>
  `${box[2]} px wide, tilted ${Math.abs(tilt_deg).toFixed(0)}°${text ? `, ${percent(confidence)} sure` : ""}`;
