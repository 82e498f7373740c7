export default {
  async fetch(request): Promise<Response> {
    if (new URL(request.url).pathname === "/health") {
      return Response.json({ status: "ok" });
    }
    return new Response("Not found", { status: 404 });
  },
} satisfies ExportedHandler<Env>;
