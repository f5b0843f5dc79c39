// What the dialogs share: a form that is sent once, and says what is wrong where it can be seen.

import { tell } from "./dom.js";
import { fieldNamed, labelOf, told } from "./words.js";

export const mistake = (field, cause) => Object.assign(new Error(`“${labelOf(field)}”: ${cause}`), { field });

function point(field) {
  field.closest("details")?.setAttribute("open", "");
  field.ariaInvalid = "true";
  field.focus();
  field.scrollIntoView({ block: "center" });
}

export function ask(dialog, submit) {
  const form = dialog.querySelector("form");
  const [notice, button] = [form.querySelector(".notice"), form.querySelector(".primary")];
  const clear = () => {
    tell(notice, "");
    for (const field of form.elements) field.ariaInvalid = null;
  };
  form.querySelector("[data-close]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    clear();
    try {
      const invalid = form.querySelector("input:invalid, textarea:invalid");
      if (invalid) throw mistake(invalid, invalid.validationMessage);
      await submit(form.elements);
      dialog.close();
    } catch (error) {
      const named = error.fieldName && fieldNamed(error.fieldName);
      const { field, message } = form.contains(named || null) ? mistake(named, error.message) : error;
      tell(notice, told({ message }));
      if (field) point(field);
    } finally {
      button.ariaDisabled = null;
    }
  };
  clear();
  dialog.showModal();
}
