// The daemon's views: the host, a job's report and a case's history. Every address is relative, so
// a proxy may serve them under any path.
const PAUSE_MS = 2000;
const query = new URLSearchParams(location.search);
const address = (page, parameters) => `${page}?${new URLSearchParams(parameters)}`;
const link = (href, ...children) => html("a", { href }, children);
const home = () => link(".", "assay");
const jobLink = (id) => link(address("job", { id }), html("code", {}, id.slice(0, 8)));
const when = (time) => new Date(time).toLocaleString();
const card = (...children) => html("div", { class: "card" }, children);

function table(titles, rows, otherwise) {
  if (!rows.length) return card(soft(otherwise));
  const row = (kind, cells) => html("tr", {}, cells.map((cell) => html(kind, {}, cell)));
  return card(html("table", { class: "list" }, row("th", titles), rows.map((r) => row("td", r))));
}

// Each label narrows the view to the jobs that have it.
function labelLinks(labels) {
  return Object.entries(labels).filter(([key]) => key !== "main_branch").map(([key, value]) => {
    if (key === "link" && /^https?:\/\//.test(value)) {
      return html("a", { class: "label", href: value, title: value }, "link ↗");
    }
    const narrower = new URLSearchParams(query);
    const title = `${key}=${value}`;
    if (!narrower.has("label", title)) narrower.append("label", title);
    const text = { commit: value.slice(0, 10), branch: value }[key];
    return html("a", { class: "label", href: `?${narrower}`, title },
      typeof text === "string" ? text : title);
  });
}

function heading(title, attributes, ...rest) {
  document.title = `${title}: assay`;
  const all = new URLSearchParams(query);
  all.delete("label");
  section("summary", "", html("p", { class: "brand" }, home()), html("h1", attributes, title), rest,
    query.has("label") && html("p", { class: "soft" },
      `Only jobs with ${query.getAll("label").join(" and ")}. `, link(`?${all}`, "Show all")));
}

function jobTag(job) {
  const counts = tally(job.counts);
  const state = job.state.replace("JOB_STATE_", "").toLowerCase();
  const finished = counts.failed ? "failed"
    : counts.error || Number(job.counts.required_device_missing) ? "error"
    : counts.passed ? "passed" : "skipped";
  const tone = { finished, cancelled: "skipped", rejected: "error", aborted: "error" }[state] ?? state;
  const text = state === "finished" ? finished : state;
  return html("span", { class: `tag ${tone}` }, text, job.queue_position && ` (${job.queue_position})`);
}

function jobRow(job) {
  const counts = Object.entries(tally(job.counts)).filter(([, count]) => count);
  const done = counts.reduce((sum, [, count]) => sum + count, 0);
  const [longest] = job.long_cases;
  return [
    jobLink(job.id), jobTag(job), soft(when(job.create_time)),
    [job.suite_names.slice(0, 4).join(", "), job.suite_names.length > 4 && ", …",
      longest && html("p", { class: "soft" }, `${Math.round(longest.seconds)} s into ${longest.name}`)],
    html("span", { class: "counts" },
      counts.map(([kind, count]) => html("span", { class: kind }, `${grouped(count)} ${kind}`)),
      done < job.case_count && soft(`${grouped(job.case_count - done)} left`)),
    job.owner, labelLinks(job.labels)];
}

function showHost({ host, preparing, queued, running, cases_left, queue, recent }) {
  const { environment } = host;
  heading(environment.host, {}, html("p", { class: "soft" },
    [`assay ${environment.assay_version}`, environment.os, `seen as ${host.owner}`].join(" · ")));
  const model = (name) => name === "cpu"
    ? `${environment.cpu}, ${environment.cpu_count} cores`
    : environment.gpus.find((gpu) => name === `cuda:${gpu.index}`)?.name;
  section("grid", "Devices", card(html("dl", {}, host.devices.map((device) => [
    html("dt", {}, device.name),
    html("dd", {},
      html("span", { class: `tag ${device.healthy ? "passed" : model(device.name) ? "failed" : "skipped"}` },
        device.healthy ? "in service" : "out of service"),
      model(device.name), " ", soft(device.reason))]))));
  const titles = ["job", "state", "created", "suites", "cases", "owner", "labels"];
  section("groups", "Queue",
    html("p", { class: "soft" }, `On this host, ${running} running, ${queued} queued and ` +
      `${preparing} preparing, with ${grouped(cases_left)} cases left.`),
    table(titles, queue.reverse().map(jobRow), "No job of yours is waiting or running."));
  section("cases", "Recent jobs", table(titles, recent.map(jobRow), "No job has ended yet."));
}

function showHistory({ runs, next_page_token, first_failure, passed_before, passed_after }) {
  const fact = (title, run) => run && [html("dt", {}, title),
    html("dd", {}, jobLink(run.job_id), " ", labelLinks(run.labels), soft(when(run.create_time)))];
  heading(query.get("case"), { class: "name" },
    html("div", { class: "strip" }, runs.toReversed().map((run) => html("a", {
      class: word(run.verdict), href: address("job", { id: run.job_id }),
      title: `${word(run.verdict)}, ${when(run.create_time)}` }))));
  section("grid", "Latest failures", first_failure && card(html("dl", {},
    fact("passed before", passed_before), fact("first failed", first_failure),
    fact("passed again", passed_after))));
  section("cases", next_page_token ? `The latest ${runs.length} runs` : "Runs", table(
    ["job", "verdict", "created", "labels", "reason"],
    runs.map((run) => [jobLink(run.job_id), tag(word(run.verdict)), soft(when(run.create_time)),
      labelLinks(run.labels), run.reason]),
    "No job that has ended has a case of this name."));
}

// Returns how long to wait before asking again.
function showJob({ ended, behind, report }) {
  const { job } = report.jobs[0];
  const state = job.state.replace(/^JOB_STATE_(.)(.*)/, (_, first, rest) => first + rest.toLowerCase());
  const title = ended ? behind && "Loading" : state;
  linksOf = (result) => [
    result.on_main && ". ", link(address("history", { case: result.name }), "Every run of this case")];
  showReport({ ...report, brand: home(), time: ended && report.time,
    heading: title ? [title, "warning"] : undefined });
  return behind ? 0 : ended ? Infinity : PAUSE_MS;
}

async function follow(source, show) {
  const trouble = document.body.appendChild(html("p", { id: "trouble", role: "alert" }));
  // An address that holds a name and a password cannot be fetched from.
  const url = new URL(`${source}?${query}`, location.origin + location.pathname);
  for (let shown, pause = 0; pause !== Infinity;) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    pause = PAUSE_MS;
    if (document.hidden && shown) continue;
    try {
      const response = await fetch(url);
      const text = await response.text();
      trouble.textContent = response.ok ? "" : text;
      if (response.status >= 400 && response.status < 500) return;
      if (response.ok && text !== shown) pause = show(JSON.parse(shown = text)) ?? pause;
    } catch (error) {
      trouble.textContent = `The daemon does not answer; trying again. (${error.message})`;
    }
  }
}

const view = location.pathname.split("/").at(-1);
if (view !== "job") document.querySelector("nav").remove();
if (view === "job") follow("data/job", showJob);
else if (view === "history") follow("data/history", showHistory);
else follow("data/host", showHost);
