// Turns figures into the content of the cards.

import { html } from "./dom.js";
import { bytes, count, duration, percent } from "./format.js";

/** @import { Captcha, Cluster, Group, Key, Member, Memory, Persistence } from "../status.js" */

/**
 * @param {HTMLElement} element
 * @param {number} share from 0 to 1
 */
function filled(element, share) {
  element.style.setProperty("--fill", `${100 * share}%`);
  return element;
}

/**
 * Returns a row for each item: its name on a bar as long as its weight, the weight, and one more cell.
 * @template {Key | Captcha} Item
 * @param {Item[]} items
 * @param {(item: Item) => number} weight
 * @param {(item: Item) => HTMLElement} lastCell
 */
function ranking(items, weight, lastCell) {
  const heaviest = Math.max(1, ...items.map(weight));
  return items.map((item) => {
    const bar = filled(html("div", "bar", html("span", "name", item.Name)), weight(item) / heaviest);
    if (item.DB !== 0) bar.append(html("small", "", `database ${item.DB}`));
    return html("tr", "", html("td", "", bar), html("td", "", count(weight(item))), lastCell(item));
  });
}

/** @param {Key[]} keys */
export const mostDenied = (keys) =>
  ranking(
    keys,
    (key) => key.Denied,
    (key) => html("td", "", percent(key.Denied / key.Hits)),
  );

/** @param {Key[]} keys */
export const busiest = (keys) =>
  ranking(
    keys,
    (key) => key.Hits,
    (key) => html("td", key.Denied > 0 ? "denied" : "zero", count(key.Denied)),
  );

/** @param {Captcha[]} all */
export const captchas = (all) =>
  ranking(
    all.toSorted((a, b) => b.Count - a.Count),
    (one) => one.Count,
    (one) => html("td", "", count(one.Difficulty)),
  );

/**
 * @param {string} tone
 * @param {string} text
 * @param {string} detail
 */
const headline = (tone, text, detail) => html("p", `headline ${tone}`, text, " ", html("small", "", detail));

/** @param {...[name: string, value: string, tone?: string]} rows */
const facts = (...rows) =>
  html("dl", "facts", ...rows.flatMap(([name, value, tone]) => [html("dt", "", name), html("dd", tone ?? "", value)]));

/** @param {Memory} m */
export function memory(m) {
  const share = m.Max > 0 ? m.Used / m.Max : 0;
  const evicts = m.Policy !== "noeviction";
  const tone = share < 0.9 ? "allowed" : evicts ? "warn" : "bad";
  return [
    headline("", bytes(m.Used), m.Max > 0 ? `of ${bytes(m.Max)} (${percent(share)})` : "with no cap"),
    filled(html("div", `gauge ${tone}`), share),
    facts(
      ["At the cap", evicts ? `evict (${m.Policy})` : "refuse new keys"],
      ["Evicted keys", count(m.Evicted)],
      ["Client buffers", bytes(m.Buffers)],
    ),
  ];
}

/** @param {Persistence} p */
function persistenceHeadline(p) {
  if (p.Stalled > 0) return headline("bad", "The disk does not answer", `for ${duration(p.Stalled)}`);
  if (p.LogError) return headline("bad", "The log is failing", "writes are refused");
  if (p.SnapshotError) return headline("warn", "Snapshots are failing", "");
  if (!p.Logged) return headline("warn", "No log", "a crash loses changes");
  return headline("good", "Logging", `appendfsync ${p.Fsync}`);
}

/** @param {Persistence} p */
export function persistence(p) {
  const age = p.SnapshotAge === undefined ? "" : `, ${duration(p.SnapshotAge)} ago`;
  return [
    persistenceHeadline(p),
    facts(
      p.LogError ? ["Log", p.LogError, "bad"] : ["Log", p.Logged ? bytes(p.LogSize) : "off"],
      ["Last snapshot", p.SnapshotSize > 0 ? bytes(p.SnapshotSize) + age : "none yet"],
      p.SnapshotError ? ["Last attempt", p.SnapshotError, "bad"] : ["Saving now", p.Saving ? "yes" : "no"],
      ["Changes since", count(p.Changes)],
    ),
  ];
}

/**
 * @param {Member} member
 * @param {Cluster} c
 */
function memberRow(member, c) {
  const conditions = [
    member.Removing && "being removed",
    member.Leaving && "stopping",
    member.CatchingUp && "catching up",
    member.SlowDisk && "slow disk",
    member.FullDisk && "full disk",
    member.Moved && "new address",
    member.Detoured && "on a detour",
  ];
  const passing = conditions.filter(Boolean).join(", ");
  const [tone, note] = member.Up ? [passing ? "warn" : "good", passing] : ["bad", "down"];
  const notes = [member.ID === c.Self ? "this node" : "", note].filter(Boolean).join(", ");
  const address = html("td", `member ${tone}`, member.Address, " ", html("small", "", notes));
  address.title = `${member.Address} ${notes} (${member.ID})`;
  return html("tr", "", address, html("td", "", count(member.Leads)), html("td", "", count(member.Replicas)));
}

/**
 * @param {Group} group
 * @param {Cluster} c
 */
function groupCell(group, c) {
  const leader = c.Nodes?.find((member) => member.ID === group.Leader);
  const cell = html("span", !leader ? "bad" : leader.ID === c.Self ? "good" : "good elsewhere");
  const lead = leader ? `led by ${leader.Address} in term ${group.Term}` : "no leader";
  cell.title = `Group ${group.Number}, slots ${group.FirstSlot}–${group.LastSlot}: ${lead}`;
  return cell;
}

/** @param {Cluster | undefined} c */
export function cluster(c) {
  if (!c)
    return [headline("", "Lone node", ""), html("p", "remark", "This node holds every key, and has no replicas.")];
  if (!c.Nodes || !c.Groups) return [headline("warn", c.State, ""), html("p", "remark", c.Waiting ?? "")];
  const led = c.Nodes.reduce((sum, member) => sum + member.Leads, 0);
  const detail = `${led} of ${c.Groups.length} groups have a leader${c.State === "ok" && c.Moving > 0 ? "; rebalancing" : ""}`;
  return [
    c.State === "ok"
      ? headline("good", "Healthy", detail)
      : headline(c.State === "down" ? "bad" : "warn", c.State, detail),
    html("div", "groups", ...c.Groups.map((group) => groupCell(group, c))),
    html(
      "table",
      "",
      html("thead", "", html("tr", "", ...["Node", "Leads", "Holds"].map((title) => html("th", "", title)))),
      html("tbody", "", ...c.Nodes.map((member) => memberRow(member, c))),
    ),
    ...(c.Problems ?? []).map((problem) => html("p", "remark", `${problem}.`)),
    html("p", "remark", html("small", "", "All other figures are those of this node.")),
  ];
}
