// What is shown in place of any page while the JobManager lacks its token.
import { hasToken, useToken } from "./api.js";
import { h } from "./dom.js";

/** @param {() => void} retry @returns {import("./widgets.js").Page} */
export function signInPage(retry) {
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.target);
    useToken(String(new FormData(form).get("token")).trim());
    form.reset();
    retry();
  }
  const input = h("input", {
    name: "token",
    type: "password",
    required: true,
    pattern: " *[!-~]+ *",
    autocomplete: "current-password",
  });
  return {
    title: "Sign in",
    content: [
      h("h1", {}, "Sign in"),
      h(
        "form.sign-in",
        { onsubmit },
        h("label", {}, h("span", {}, "The cluster's token, from security.rest.token-file"), input),
        h("button", {}, "Sign in"),
        h("p.outcome", { role: "alert" }, hasToken() && "That token is wrong."),
      ),
    ],
  };
}
