// Every part of the site, in each browser. The command line is the oracle.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { BROWSERS, serve } from "./browsers.js";
import { catalogue } from "./parts/catalogue.js";
import { links } from "./parts/links.js";
import { networks } from "./parts/networks.js";
import { programs } from "./parts/programs.js";
import { scheduler } from "./parts/scheduler.js";
import { Student } from "./student.js";

for (const [name, launch] of BROWSERS) {
  describe(name, () => {
    let browser;
    // They are kept to the end, so that no port is given out twice.
    const hosts = [];
    before(async () => (browser = await launch()));
    after(() => {
      hosts.forEach((host) => host.close());
      return browser?.close();
    });

    /** A test in which a new student has just opened the site. A port of its own gives it empty storage. */
    function test(title, body) {
      it(title, async (context) => {
        const host = await serve();
        hosts.push(host);
        const student = new Student(await browser.newPage(), name);
        context.after(() => student.close());
        await student.visit(host.address);
        await body(student, host);
        assert.deepEqual(student.errors, []);
      });
    }
    for (const part of [catalogue, networks, scheduler, programs, links]) part(test);
  });
}
