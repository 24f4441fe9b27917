// Lets a Go test drive an official TypeScript client. Each line of stdin is
// {method, params}: "connect", or a method of the library's Client. Each gets
// one line on stdout, {result} or {thrown}.
import { createInterface } from "node:readline";

async function load(library) {
  if (library === "sdk") {
    return {
      ...(await import("@modelcontextprotocol/sdk/client/index.js")),
      ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      ...(await import("@modelcontextprotocol/sdk/client/stdio.js")),
    };
  }
  return {
    ...(await import("@modelcontextprotocol/client")),
    ...(await import("@modelcontextprotocol/client/stdio")),
  };
}

let client;

// Returns the number of tools. Listing them makes the client check results
// against their output schemas from then on.
async function connect({ library = "sdk", url, token, command, env }) {
  await client?.close();
  const { Client, StreamableHTTPClientTransport, StdioClientTransport } = await load(library);
  const modern = library === "client-modern";
  client = new Client({ name: "interop", version: "1" }, modern ? { versionNegotiation: { mode: "auto" } } : {});
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
      : new StdioClientTransport({ command: command[0], args: command.slice(1), env: { ...process.env, ...env } }),
  );
  // Negotiation falls back quietly, which would leave the newer protocol untested.
  if (modern && client.getNegotiatedProtocolVersion() !== "2026-07-28") {
    throw new Error(`negotiated ${client.getNegotiatedProtocolVersion()}, not 2026-07-28`);
  }
  return (await client.listTools()).tools.length;
}

async function quit() {
  await client?.close();
  process.exit();
}
process.on("SIGTERM", quit);

for await (const line of createInterface({ input: process.stdin })) {
  const { method, params } = JSON.parse(line);
  let answer;
  try {
    answer = { result: (await (method === "connect" ? connect(params) : client[method](params ?? undefined))) ?? null };
  } catch (error) {
    answer = { thrown: `${error}${error.code === undefined ? "" : ` (code ${error.code})`}` };
  }
  process.stdout.write(JSON.stringify(answer) + "\n");
}
await quit();
