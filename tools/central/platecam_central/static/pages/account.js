// The user's own password and API keys.
import { api, session } from "../api.js";
import { fill, h } from "../dom.js";
import { ask, badge, button, card, field, form, newPassword, showSecret, table, toast } from "../widgets.js";
import { when } from "../words.js";

export async function accountPage() {
  const keys = h("div");
  const load = async () =>
    fill(
      keys,
      table(
        [
          ["Key", (key) => [h("strong", key.label), h("small", ` ${key.user}`)]],
          ["Made", (key) => when(key.created), true],
          ["", (key) => button("Revoke", () => api.delete(`/keys/${key.id}`).then(load), "small", "danger")],
        ],
        await api.get("/keys"),
        "No keys.",
      ),
    );

  const add = () =>
    ask("A new API key", field("What it is for", { name: "label", required: true }), "Create", async (values) => {
      const { token } = await api.post("/keys", values);
      showSecret("Your API key", "It acts with your role, and is shown only now.", `Authorization: Bearer ${token}`);
      await load();
    });
  const password = form(
    [
      h("input", { hidden: true, autocomplete: "username", value: session.user.name }), // for password managers
      field("Old password", { name: "old", type: "password", autocomplete: "current-password", required: true }),
      newPassword("New password", "new"),
    ],
    "Change",
    async (values) => {
      session.user = await api.put("/session/password", values);
      password.reset();
      toast("Changed. Your other sessions and your API keys have ended");
      await load();
    },
  );

  return [
    h(
      "div.row",
      h("h1", session.user.name),
      h("span.grow", badge(session.user.role)),
      button("Log out", () => api.delete("/session").then(session.onEnd)),
    ),
    h(
      "div.columns",
      card("Password", password),
      h(
        "section.card",
        h("div.row", h("h2.grow", "API keys"), h("a", { href: "/openapi.json" }, "Schema"), button("New key", add)),
        await load(),
      ),
    ),
  ];
}
