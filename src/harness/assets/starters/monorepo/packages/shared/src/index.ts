export function health() {
  return { status: "ok" };
}
