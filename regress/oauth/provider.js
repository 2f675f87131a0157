// usage: provider.js seconds
// oidc-provider, and behind it a server on the official SDK. Access tokens last so many seconds,
// and refresh tokens rotate: to use one twice ends the whole login. Prints the server's URL.
import { createPublicKey, webcrypto } from "node:crypto";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider, { errors } from "oidc-provider";

// The SDK expects this global, which Node 18 lacks.
globalThis.crypto ??= webcrypto;

async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return [server, `http://127.0.0.1:${server.address().port}`];
}

const [authority, issuer] = await listen();
const [tools, origin] = await listen();
const resource = `${origin}/mcp`;
const record = (event) => appendFileSync("events", `${JSON.stringify(event)}\n`);
const daemon = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
const keys = process.env.CLIENT_KEYS ? JSON.parse(process.env.CLIENT_KEYS) : [];
const accessTokenTTL = Number(process.argv[2]);

const provider = new Provider(issuer, {
  clients: [
    {
      client_id: "given",
      client_secret: "a given: secret+%",
      application_type: "native",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: ["http://127.0.0.1/callback"],
    },
    { client_id: "daemon", client_secret: "the daemon's secret", ...daemon },
    ...keys.map((pem, index) => ({
      client_id: `key${index}`,
      token_endpoint_auth_method: "private_key_jwt",
      jwks: { keys: [createPublicKey(pem).export({ format: "jwk" })] },
      ...daemon,
    })),
  ],
  clockTolerance: 0,
  cookies: { keys: ["for tests"] },
  rotateRefreshToken: true,
  ttl: { AccessToken: accessTokenTTL, ClientCredentials: accessTokenTTL },
  features: {
    clientCredentials: { enabled: true },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo(_, asked) {
        if (asked !== resource) throw new errors.InvalidTarget();
        return { scope: "tools", audience: resource, accessTokenFormat: "opaque" };
      },
    },
  },
});
provider.on("grant.success", (context) => record({ granted: context.oidc.params.grant_type }));
provider.on("grant.error", (_, error) => record({ refused: error.error }));
provider.on("registration_create.success", (_, client) => record({ registered: client.clientName }));
provider.on("refresh_token.destroyed", () => record({ revoked: true }));
authority.on("request", provider.callback());

async function verifyAccessToken(token) {
  const found =
    (await provider.AccessToken.find(token)) ?? (await provider.ClientCredentials.find(token));
  if (found?.aud !== resource) throw new InvalidTokenError("not a token for this server");
  const extra = { who: found.accountId ?? found.clientId };
  return { token, clientId: found.clientId, scopes: [...found.scopes], expiresAt: found.exp, extra };
}

const app = createMcpExpressApp();
const metadata = "/.well-known/oauth-protected-resource/mcp";
app.get(metadata, (_, response) =>
  response.json({ resource, authorization_servers: [issuer], scopes_supported: ["tools"] }),
);
const guard = requireBearerAuth({
  verifier: { verifyAccessToken },
  requiredScopes: ["tools"],
  resourceMetadataUrl: origin + metadata,
});
app.post("/mcp", guard, async (request, response) => {
  const server = new McpServer({ name: "guarded", version: "1" });
  server.registerTool("whoami", {}, ({ authInfo }) => ({
    content: [{ type: "text", text: authInfo.extra.who }],
  }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
app.all("/mcp", (_, response) => response.status(405).end());
tools.on("request", app);
console.log(`url ${resource}`);
