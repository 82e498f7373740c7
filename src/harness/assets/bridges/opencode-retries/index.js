// Loaded only into sessions that the harness drives. Left alone, OpenCode sleeps through
// any wait that a server asks for, and a rate limit would look like an agent that ran out of time.
import { writeSync } from "node:fs";

const LONGEST_WAIT = 60000; // above its own back-off, so a longer wait is the server's

const server = async () => ({
  async event({ event: { type, properties } }) {
    if (type !== "session.status" || properties.status.type !== "retry") return;
    const wait = properties.status.next - Date.now();
    if (wait <= LONGEST_WAIT) return;
    const error = { message: properties.status.message, status: 429, retry_after: wait / 1000 };
    writeSync(1, `${JSON.stringify({ type: "error", error })}\n`);
    process.exit(1); // version 1 has no way to decline a retry
  },
});

const setup = async ({ session }) => {
  await session.hook("retry", (retry) => {
    if (retry.attempt > 2 || retry.decision.delay > LONGEST_WAIT) retry.decision = { retry: false };
  });
};

export default { id: "harness-retries", server, setup };
