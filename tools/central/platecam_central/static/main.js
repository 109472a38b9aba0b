// The header, and which page the address shows. A page is `async ({id, query, signal}) => its elements`.
import { api, isAdmin, session } from "./api.js";
import { fill, h } from "./dom.js";
import { accountPage } from "./pages/account.js";
import { adminPage } from "./pages/admin.js";
import { auditPage } from "./pages/audit.js";
import { cameraPage } from "./pages/camera.js";
import { camerasPage } from "./pages/cameras.js";
import { insidePage } from "./pages/inside.js";
import { listsPage } from "./pages/lists.js";
import { loginPage } from "./pages/login.js";
import { visitPage } from "./pages/visit.js";
import { visitsPage } from "./pages/visits.js";
import { keepDoing } from "./widgets.js";

// Name: the page, and the page for one of its items.
const PAGES = new Map(
  Object.entries({
    visits: [visitsPage, visitPage],
    inside: [insidePage],
    lists: [listsPage, listsPage],
    cameras: [camerasPage, cameraPage],
    admin: [adminPage],
    audit: [auditPage],
    account: [accountPage],
  }),
);
const MENU = { visits: "Visits", inside: "Inside", lists: "Lists", cameras: "Cameras" };
const ADMIN_MENU = { audit: "Audit", admin: "Admin" };

const header = document.getElementById("top");
const alertCount = h("span.count", { hidden: true, title: "Alerts" });
const noNode = h("span.badge.bad", { hidden: true }, "No connection");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  for (const open of document.querySelectorAll("dialog")) open.close();
  const [path, query] = location.hash.slice(2).split("?");
  const [asked, id] = path.split("/");
  const name = PAGES.has(asked) ? asked : "visits";
  const context = { id: name === asked && id && encodeURIComponent(id), query: new URLSearchParams(query), signal };
  header.hidden = !session.user;
  if (session.user) drawHeader(name);
  const page = session.user
    ? (context.id && PAGES.get(name)[1]) || PAGES.get(name)[0]
    : () => loginPage(asked === "setup" ? id : null, enter);
  const content = await page(context).catch((error) => h("p.card.empty", error.message));
  if (signal.aborted) return;
  fill(document.getElementById("page"), content);
  scrollTo(0, 0);
}

function drawHeader(current) {
  const links = Object.entries({ ...MENU, ...(isAdmin() && ADMIN_MENU) }).map(([name, title]) =>
    h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, title, name === "cameras" && alertCount),
  );
  const brand = h("a.brand", { href: "#/visits" }, h("img", { src: "/static/icon.svg", alt: "" }), "platecam");
  fill(header, brand, h("nav", links), noNode, h("a.me", { href: "#/account" }, session.user.name));
}

async function countAlerts() {
  if (!session.user) return;
  const alerts = await api.get("/alerts").catch(() => null);
  noNode.hidden = Boolean(alerts);
  alertCount.hidden = !alerts?.length;
  alertCount.textContent = alerts?.length ?? "";
  document.title = alerts?.length ? `(${alerts.length}) platecam` : "platecam";
}

function enter(user) {
  session.user = user;
  countAlerts();
  show();
}

session.onEnd = () => enter(null);
addEventListener("hashchange", show);
enter(await api.get("/session").catch(() => null));
keepDoing(new AbortController().signal, 3000, countAlerts);
