// Starts Swagger UI, with the key that this tab signed in with.

import { address, send, session } from "./api.js";

const response = await send("openapi.json");
if (response.ok) {
  SwaggerUIBundle({
    domNode: document.querySelector("main"),
    // The server's address keeps any prefix that a proxy adds.
    spec: { ...(await response.json()), servers: [{ url: address(".").href.slice(0, -1) }] },
    deepLinking: true,
    showMutatedRequest: false, // This keeps the key out of the curl command that is shown.
    requestInterceptor(request) {
      if (session.key()) request.headers.Authorization ??= `Bearer ${session.key()}`;
      return request;
    },
  });
} else {
  location.replace("./#/docs"); // The web UI asks for the key, and then returns here.
}
