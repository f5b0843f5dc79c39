// EverShop has no setting for the address that it listens on.
const { Server } = require("node:http");
const { listen } = Server.prototype;

Server.prototype.listen = function (port) {
  return listen.call(this, Number(port), "127.0.0.1");
};
