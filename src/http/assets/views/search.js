// Jobs across tubes: those whose body has some text, or those of one group of failures.
import { currentPath, parameter } from "../address.js";
import { h, render } from "../dom.js";
import { describeSelection } from "../job-actions.js";
import { heading } from "../widgets.js";
import { JobList } from "./job-list.js";

/** @import { View } from "../main.js" */

/** @returns {View} */
export function searchView() {
  const isFailed = currentPath()[0] === "failed";
  const title = isFailed ? "Failed jobs" : "Jobs";
  const [tube, origin, cause] = ["tube", "origin", "cause"].map(parameter);
  const jobs = new JobList(() => (isFailed ? { failed: "yes", tube, origin, cause } : {}));
  const top = h("div");

  return {
    title,
    element: h("div", { class: "stack" }, top, jobs.element),
    walksJobs: () => true,
    async refresh(overview) {
      await jobs.refresh(overview);
      render(top, heading(title, `All ${title.toLowerCase()}${describeSelection(jobs.selection)}`));
    },
  };
}
