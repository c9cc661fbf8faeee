// The page's elements, and its one place for messages.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const figure = (number) => number.toLocaleString("en");

export function notify(text, problem = null) {
  $("notice").hidden = !text;
  $("notice-text").textContent = text;
  $("conflict").hidden = !problem;
  $("keep-mine").hidden = problem?.status !== 409;
  $("dismiss").hidden = Boolean(problem);
}

export const reporting = (action) => async (...values) => {
  try {
    await action(...values);
  } catch (error) {
    notify(error.message);
  }
};
