// A video's report, shown over the page.

import { request } from "../api.js";
import { $, download } from "../dom.js";

// The page allows neither frames nor inline styles, so the report gets a shadow root of its own.
export async function showReport(video) {
  const file = await (await request("GET", "video/report", { video })).blob();
  const [, rules, content] = (await file.text()).split(/<\/?style>/);
  const report = new DOMParser().parseFromString(content, "text/html");
  const styles = new CSSStyleSheet();
  styles.replaceSync(rules.replace("body {", ":host {"));
  for (const part of report.body.querySelectorAll("meta, link, script, style")) part.remove();
  const root = $("report-body").shadowRoot ?? $("report-body").attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [styles];
  root.replaceChildren(...report.body.childNodes);
  const stem = video.replace(/^.*\/|\.[^.]*$/g, "");
  $("download-report").onclick = () => download(file, `${stem}-report.html`);
  $("report").showModal();
}
