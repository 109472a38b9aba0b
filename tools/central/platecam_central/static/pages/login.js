import { api } from "../api.js";
import { h } from "../dom.js";
import { field, form, newPassword } from "../widgets.js";

export async function loginPage(setupCode, enter) {
  const { needed } = await api.get("/setup");
  const name = field("Name", {
    name: "name",
    autocomplete: "username",
    autocapitalize: "none",
    required: true,
    autofocus: true,
  });
  const door = (title, ...content) =>
    h("section.card.door", h("div.row", h("img", { src: "/static/icon.svg", alt: "" }), h("h1", title)), content);
  if (!needed) {
    const password = field("Password", {
      name: "password",
      type: "password",
      autocomplete: "current-password",
      required: true,
    });
    return door(
      "platecam",
      form([name, password], "Log in", async (values) => enter(await api.post("/session", values))),
    );
  }
  if (!setupCode) {
    const advice =
      "To make the first admin, open the link that the node gave when it started. It is also in first-admin.txt in its state folder.";
    return door("No user yet", h("p", advice));
  }
  return door(
    "The first admin",
    form([name, newPassword("Password")], "Create", async (values) => {
      const user = await api.post("/setup", { ...values, code: setupCode });
      history.replaceState(null, "", "#/cameras");
      enter(user);
    }),
  );
}
