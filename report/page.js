// The report. A page that the daemon serves shows it again whenever there is more.
let data;
let dtypes;
// Such a page adds its links through this.
let linksOf = () => [];
const filter = document.getElementById("filter");
const onlyFailures = document.getElementById("only-failures");
const MOST_ROWS = 200;

const tensors = (list) =>
  list.map((t) => `${t.name} ${word(t.dtype)} [${t.shape.join(", ")}]`).join(", ");

function scalar(value = {}) {
  if (value.complex) return `${value.complex.real} + ${value.complex.imag}j`;
  return value.integer ?? (value.real === undefined ? "" : rounded(value.real, 12));
}

function tally(counts) {
  return {
    failed: Number(counts.failed) + Number(counts.flaky),
    error: Number(counts.errors),
    passed: Number(counts.passed),
    skipped: Number(counts.skipped),
  };
}

function numbers(titles, rows) {
  if (!rows.length) return null;
  const row = (kind, cells) => html("tr", {}, cells.map((cell) => html(kind, {}, cell)));
  return html("table", { class: "numbers" }, row("th", titles), rows.map((r) => row("td", r)));
}

function heatMap({ rows, columns, wrong }) {
  const side = (cells) => Math.min(cells * 20, 256);
  const cells = wrong.map((share, i) => share > 0 && svg("rect", {
    x: i % columns, y: Math.floor(i / columns), width: 1, height: 1, opacity: 0.3 + 0.7 * share,
  }));
  return html("figure", {},
    svg("svg", {
      class: "heat", width: side(columns), height: side(rows), viewBox: `0 0 ${columns} ${rows}`,
      preserveAspectRatio: "none", "shape-rendering": "crispEdges",
    }, cells),
    html("figcaption", {}, "Where it is wrong. The last axis runs across."));
}

function histogram({ edges, observed, expected }) {
  const [width, height] = [420, 130];
  const step = width / observed.length;
  const tallest = Math.max(1, ...observed, ...expected) * 1.05;
  const y = (count) => height * (1 - count / tallest);
  const bars = observed.map((count, i) => svg("rect",
    { x: i * step + 0.5, y: y(count), width: Math.max(step - 1, 0.5), height: height - y(count) },
    svg("title", {}, `from ${rounded(edges[i], 4)}: ${grouped(count)}, ` +
                     `expected ${grouped(expected[i])}`)));
  const line = expected.map((count, i) => `${i ? "V" : "M0 "}${y(count)}H${(i + 1) * step}`);
  const label = (x, anchor, edge) =>
    svg("text", { x, y: height + 14, "text-anchor": anchor }, rounded(edge, 4));
  return html("figure", {},
    svg("svg", { class: "histogram", width, viewBox: `0 0 ${width} ${height + 18}` },
      bars, svg("path", { d: line.join("") }),
      label(0, "start", edges[0]), label(width, "end", edges.at(-1))),
    html("figcaption", {}, "Bars are what the kernel drew; the line is what was expected."));
}

function checkDetail(check) {
  const worst = (check.mismatches?.worst ?? []).map((element) => [
    `[${element.index.join(", ")}]`, scalar(element.got), scalar(element.expected),
    rounded(element.allowed, 3)]);
  const statistics = check.statistics.filter((s) => s.p_value < s.threshold).map((s) => [
    s.name, rounded(s.value, 6), rounded(s.expected, 6), Number(s.p_value).toExponential(1)]);
  return [
    check.assertions.length
      ? check.assertions.map((a) => html("pre", {}, `${a.file}:${a.line}\n${a.message}`))
      : html("p", { class: "remark" }, check.passed ? "held" : check.message),
    html("div", { class: "figures" },
      check.histogram?.observed.length && histogram(check.histogram),
      numbers(["index", "got", "expected", "allowed error"], worst),
      numbers(["statistic", "got", "expected", "p-value"], statistics),
      check.mismatches?.heat_map?.wrong.length && heatMap(check.mismatches.heat_map)),
  ];
}

function caseDetail({ result, precedent }) {
  const field = (label, kind, text) =>
    text?.length && [html("dt", {}, label), html("dd", {}, html(kind, {}, text))];
  const checks = result.checks.filter((check) => !check.passed || check.histogram);
  return html("dl", {},
    field("case", "code", result.name),
    field("history", "span", [precedent, linksOf(result)].flat().filter((part) => part)),
    field("host", "code", result.server),
    field("inputs", "code", tensors(result.inputs)),
    field("attrs", "code", result.attrs.join(", ")),
    (word(result.verdict) !== "failed" || !checks.length) && field("reason", "span", result.reason),
    checks.map((check) => [
      html("dt", { class: check.passed ? "" : "failed" }, check.name),
      html("dd", {}, checkDetail(check))]),
    field("output", "pre", result.output),
    field("shrunk test", "pre", result.shrunk_test),
    field("replay", "pre", result.replay));
}

// What the reader has opened or closed stays so when the page is drawn again.
const toggled = new Map();

// The body is made when it is first opened, since a run can have thousands.
function disclosure(key, attributes, open, summary, body) {
  const node = html("details", attributes, html("summary", {}, summary));
  const expand = () => node.children.length === 1 && fill(node, {}, [body()]);
  node.addEventListener("toggle", expand);
  node.firstChild.addEventListener("click", () => toggled.set(key, !node.open));
  node.open = toggled.get(key) ?? open;
  if (node.open) expand();
  return node;
}

// A word that is a whole dtype means only that one: "float16" is not in "bfloat16".
function matches(dtype, ...texts) {
  const text = texts.join(" ").toLowerCase();
  return filter.value.toLowerCase().split(/\s+/).every(
    (term) => !term || (dtypes.has(term) ? term === dtype : text.includes(term)));
}
const caseMatches = ({ result }) => matches(word(result.dtype), result.name, result.device,
  result.server, word(result.verdict), result.reason,
  ...result.checks.filter((check) => !check.passed).map((check) => check.name));

function gridCell(cell) {
  if (!cell) return html("td", {});
  const counts = tally(cell.counts);
  const kinds = Object.keys(counts).filter((kind) => counts[kind]);
  const [kind] = kinds;
  const bad = kind === "failed" || kind === "error";
  const ran = counts.failed + counts.error + counts.passed;
  const title = kinds.map((k) => `${grouped(counts[k])} ${k}`).join(", ");
  const thin = kind === "passed" && counts.skipped > ran;
  const whole = bad ? ran : thin && ran + counts.skipped;
  const text = kind === "skipped" ? "skip" : grouped(counts[kind]) + (whole ? ` of ${grouped(whole)}` : "");
  const button = html("button", { class: thin ? "warning" : kind, title }, text);
  button.onclick = () => {
    filter.value = [cell.test + "/", cell.dtype, cell.device].filter((part) => part).join(" ");
    render();
  };
  return html("td", {}, button);
}

function grid(found) {
  const key = (test, dtype, device) => JSON.stringify([test, dtype, device]);
  const withCase = new Set(found.map(
    ({ result: r }) => key(`${r.suite}/${r.test}`, word(r.dtype).replace("unspecified", ""), r.device)));
  const cells = data.cells.filter((cell) => {
    const counts = tally(cell.counts);
    if (onlyFailures.checked && !counts.failed && !counts.error) return false;
    return matches(cell.dtype, cell.test + "/", cell.dtype, cell.device) ||
           withCase.has(key(cell.test, cell.dtype, cell.device));
  });
  if (!cells.length) return html("p", { class: "card soft" }, "Nothing to show.");
  const byKey = new Map(cells.map((cell) => [key(cell.test, cell.dtype, cell.device), cell]));
  const columns = new Map();
  for (const cell of [...cells].sort((a, b) => a.order - b.order || a.device.localeCompare(b.device))) {
    columns.set(cell.dtype, (columns.get(cell.dtype) ?? new Set()).add(cell.device));
  }
  const each = (make) =>
    [...columns].map(([dtype, devices]) => [...devices].map((device) => make(dtype, device)));
  return html("div", { class: "card" }, html("table", { class: "grid" },
    html("thead", {},
      html("tr", {}, html("td", {}),
        [...columns].map(([dtype, devices]) => html("th", { colspan: devices.size }, dtype))),
      html("tr", {}, html("td", {}), each((_, device) => html("th", {}, device)))),
    html("tbody", {}, [...new Set(cells.map((cell) => cell.test))].map((test) => html("tr", {},
      html("th", { scope: "row" }, test),
      each((dtype, device) => gridCell(byKey.get(key(test, dtype, device)))))))));
}

function groupCard(group, index) {
  return disclosure(`group ${group.example.result.name}`, { class: "card" }, index < 5,
    [tag(word(group.example.result.verdict)), html("b", {}, group.headline)],
    () => [group.common && html("p", { class: "common" }, group.common), caseDetail(group.example)]);
}

function caseRows(found) {
  if (!found.length) return null;
  const rows = found.slice(0, MOST_ROWS).map(({ result, precedent }) => disclosure(
    result.name, {}, found.length <= 2,
    [tag(word(result.verdict)), html("b", {}, result.name), soft(result.reason)],
    () => caseDetail({ result, precedent })));
  return html("div", { class: "card rows" }, rows, html("p", { class: "soft" },
    found.length > MOST_ROWS && `${MOST_ROWS} of ${grouped(found.length)}; filter to see others. `,
    "Listed are the first failures of each cell, and samples of random outputs. --json has all."));
}

function render() {
  const found = data.cases.filter(
    (one) => caseMatches(one) && !(onlyFailures.checked && word(one.result.verdict) === "passed"));
  section("grid", "Tests", grid(found));
  section("groups", "Failures by cause",
    data.groups.filter((group) => caseMatches(group.example)).map(groupCard));
  section("cases", "Cases", caseRows(found));
}

function summary() {
  const [title, tone] = data.heading ?? {
    0: data.known ? ["Only known failures", "warning"] : ["Passed", "passed"],
    1: ["Failed", "failed"], 2: ["Rejected", "error"],
    3: ["Incomplete", "error"], 5: [tally(data.counts).passed ? "Too little ran" : "Nothing ran", "skipped"],
    130: ["Cancelled", "skipped"],
  }[data.status];
  const counts = tally(data.counts);
  const kinds = ["passed", "failed", "skipped", "error"].filter((k) => counts[k] || k !== "error");
  const job = data.jobs[0]?.job;
  const suites = job?.suite_names ?? [];
  const facts = job && [
    suites.length > 5 ? `${suites.length} suites` : suites.join(", "),
    [...new Set(data.jobs.map((entry) => entry.job.server || entry.job.environment?.host))].join(", "),
    job.labels.branch, job.labels.commit?.slice(0, 10),
    `seed ${job.seed}`, job.create_time && new Date(job.create_time).toLocaleString(), data.time];
  document.title = `${title}: assay report`;
  section("summary", "",
    html("p", { class: "brand" }, data.brand ?? "assay"),
    html("h1", { class: tone }, title),
    facts && html("p", { class: "soft" }, facts.filter((fact) => fact).join(" · ")),
    html("div", { class: "meter" },
      kinds.map((k) => counts[k] && html("span", { class: k, style: `flex: ${counts[k]}` }))),
    html("p", { class: "totals" },
      kinds.map((k) => html("span", { class: k }, html("b", {}, grouped(counts[k])), ` ${k}`))),
    data.problems.map((problem) => html("div", { class: "card" }, html("pre", {}, problem))));
}

function remarks() {
  const notes = new Set(data.jobs.flatMap((entry) => entry.job.notes));
  const lines = [
    ...data.remarks.map((remark) => [tag(remark.kind), remark.text,
      soft(` (${grouped(remark.count)} case${remark.count === 1 ? "" : "s"})`)]),
    ...[...notes].map((note) => [tag("note"), note])];
  section("remarks", "Skips and warnings", lines.length &&
    html("div", { class: "card" }, lines.map((line) => html("p", { class: "remark" }, line))));
}

function hosts() {
  section("hosts", "Environment", data.jobs.map(({ job, environment }) =>
    html("div", { class: "card" }, html("dl", {}, [
      ["job", job.id], ...Object.entries(job.labels), ...environment].map(
      ([label, value]) => [html("dt", {}, label), html("dd", {}, value)])))));
}

function showReport(report) {
  data = report;
  dtypes = new Set(data.cells.map((cell) => cell.dtype));
  filter.oninput = onlyFailures.onchange = render;
  summary();
  render();
  remarks();
  hosts();
}

filter.value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? "";
