// Node's JUnit reporter, with a file for each process: one script may run `node --test` several times.
import { writeFileSync } from "node:fs";
import * as reporters from "node:test/reporters";

export default async function* (events) {
  const folder = process.env.ORCHESTRATE_REPORTS;
  const report = folder && `${folder}/${Date.now()}-${process.pid}.xml`;
  let text = "";
  if (report) writeFileSync(report, text);
  for await (const part of reporters.junit(events)) text += part;
  if (report) writeFileSync(report, text);
}
