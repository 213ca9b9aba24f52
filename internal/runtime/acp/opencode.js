// opencode runs this before its own code, because this variable names it. The agent's commands must not inherit that.
delete process.env.BUN_INSPECT_PRELOAD

// opencode passes each permission on to its own HTTP server, and waits for ever if that server closes an idle
// connection at that moment.
const { Server } = require("node:http")
const listen = Server.prototype.listen
Server.prototype.listen = function (...options) {
  this.keepAliveTimeout = 0
  return listen.apply(this, options)
}

// opencode stops reading a command's output as soon as it hears that the command has closed, though its reader may be
// behind. So it hears that only once the reader has let go of both streams, or has had five seconds.
const { ChildProcess } = require("node:child_process")
const spawn = ChildProcess.prototype.spawn
ChildProcess.prototype.spawn = function (options) {
  const result = spawn.call(this, options)
  if (options.detached && options.args[1] === "-c" && this.stdout && this.stderr) {
    closeAfterReading(this, [this.stdout, this.stderr])
  }
  return result
}

function closeAfterReading(child, streams) {
  streams.forEach(endWithEmptyPiece)
  const emit = child.emit
  child.emit = function (event, ...details) {
    if (event !== "close") return emit.call(this, event, ...details)
    const deadline = Date.now() + 5000
    const check = () => {
      const reading = streams.some((stream) => stream.listenerCount("readable") > 0)
      if (reading && Date.now() < deadline) setTimeout(check, 1)
      else emit.call(this, event, ...details)
    }
    check()
    return true
  }
}

// The reader lets go once its last piece is taken up, which is before that piece is saved. An empty last piece is taken
// up only when all before it are saved.
function endWithEmptyPiece(stream) {
  const read = stream.read
  stream.read = function (size) {
    if (!this.readableEnded) return read.call(this, size)
    this.read = read
    return Buffer.alloc(0)
  }
}
