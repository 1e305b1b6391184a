// The address, the token and the TLS files, under the command line's rules.

import { isIPv4 } from "node:net";
import { type ChannelCredentials, credentials } from "@grpc/grpc-js";
import { refusal } from "./errors.js";
import { type FilePath, readTextNow } from "./files.js";
import { checkOptions } from "./options.js";

const DEFAULT_SERVER = "127.0.0.1:50051";
const DEFAULT_PORTS: Record<string, string | undefined> = { "http:": "80", "https:": "443" };
const YES = ["1", "on", "t", "true", "y", "yes"];

/** The settings of a client. Each but the last two defaults to its variable, such as `PROVERD_SERVER_CA`. */
export interface ClientOptions {
  /** The daemon's address: `http://HOST:PORT`, `https://HOST:PORT` or `HOST:PORT`. */
  server?: string;
  /** The API token. With "", none is sent. */
  token?: string;
  /** A file that holds the token. */
  tokenFile?: FilePath;
  /** The authorities of the daemon's certificate, in place of Node's. */
  serverCa?: FilePath;
  /** A certificate to show the daemon. */
  clientCert?: FilePath;
  /** The private key of that certificate. */
  clientKey?: FilePath;
  /** Lets the token leave loopback without TLS, as behind a mesh that encrypts the calls. */
  allowPlaintext?: boolean;
  /** How often a call is tried while it fails retryably. The default is 120. */
  maxTries?: number;
  /** The mean wait between two tries. The default is 1000. */
  retryDelayMs?: number;
}

const OPTIONS = [
  "server",
  "token",
  "tokenFile",
  "serverCa",
  "clientCert",
  "clientKey",
  "allowPlaintext",
  "maxTries",
  "retryDelayMs",
] as const;

/** Checked settings, from which a channel can be made. */
export interface Settings {
  address: string;
  security: ChannelCredentials;
  token: string;
  maxTries: number;
  retryDelayMs: number;
}

function variable(name: string): string {
  return process.env[`PROVERD_${name}`] ?? "";
}

function parseAddress(server: string, hasTlsFiles: boolean): URL {
  const text = server.includes("://") ? server : `${hasTlsFiles ? "https" : "http"}://${server}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !DEFAULT_PORTS[url.protocol] || url.username || url.password) {
    // It does not quote the address, which might hold a password.
    throw refusal("BAD_REQUEST", "the address must be http://HOST:PORT or https://HOST:PORT");
  }
  return url;
}

function isLoopback(host: string): boolean {
  return host === "localhost" || host === "[::1]" || (isIPv4(host) && host.startsWith("127."));
}

function checkedToken(text: string, origin: FilePath): string {
  const token = text.trim();
  if (!/^[!-~]+$/.test(token)) throw refusal("BAD_REQUEST", `${origin} should hold one token and nothing else`);
  return token;
}

function readToken(options: ClientOptions): string {
  if (options.token !== undefined) return options.token && checkedToken(options.token, "the token's text");
  const path = options.tokenFile || variable("TOKEN_FILE");
  // The path is not quoted, since it might be the token itself.
  if (path) return checkedToken(readTextNow(path, "the token's file"), path);
  const text = variable("TOKEN").trim();
  return text && checkedToken(text, "PROVERD_TOKEN");
}

function readPem(path: FilePath, label: string): Buffer | null {
  if (!path) return null;
  const text = readTextNow(path);
  if (!text.includes(`${label}-----`))
    throw refusal("BAD_REQUEST", `${path} holds no ${label.toLowerCase()} in PEM form`);
  return Buffer.from(text);
}

function readTls(authorities: FilePath, certificate: FilePath, key: FilePath): ChannelCredentials {
  if (!certificate !== !key) throw refusal("BAD_REQUEST", "a certificate and its key must be given together");
  const roots = readPem(authorities, "CERTIFICATE");
  const chain = readPem(certificate, "CERTIFICATE");
  const privateKey = readPem(key, "PRIVATE KEY");
  try {
    return credentials.createSsl(roots, privateKey, chain);
  } catch (error) {
    throw refusal("BAD_REQUEST", `the TLS files cannot be used: ${error}`);
  }
}

export function readSettings(options: ClientOptions): Settings {
  checkOptions(options, OPTIONS);
  const authorities = options.serverCa || variable("SERVER_CA");
  const certificate = options.clientCert || variable("CLIENT_CERT");
  const key = options.clientKey || variable("CLIENT_KEY");
  const url = parseAddress(options.server || variable("SERVER") || DEFAULT_SERVER, Boolean(authorities || certificate));
  const address = `${url.hostname}:${url.port || DEFAULT_PORTS[url.protocol]}`;
  const hasTls = url.protocol === "https:";
  const security = hasTls ? readTls(authorities, certificate, key) : credentials.createInsecure();

  const token = readToken(options);
  const allowsPlaintext = options.allowPlaintext ?? YES.includes(variable("ALLOW_PLAINTEXT").toLowerCase());
  if (token && !hasTls && !isLoopback(url.hostname) && !allowsPlaintext) {
    const advice = "use https, or set PROVERD_ALLOW_PLAINTEXT=1";
    throw refusal("BAD_REQUEST", `the token would cross the network in the clear to ${address}; ${advice}`);
  }
  return { address, security, token, maxTries: options.maxTries ?? 120, retryDelayMs: options.retryDelayMs ?? 1000 };
}
