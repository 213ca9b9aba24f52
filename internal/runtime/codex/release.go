package codex

import "parley/internal/runtime/pinned"

// Release is the Codex that Parley is tested with.
var Release = pinned.Release{Name: Name, Version: "0.177.4", Builds: map[string]pinned.Build{
	"amd64": {
		Archive:   "@openai/codex/-/codex-0.177.4-linux-x64.tgz",
		Integrity: "sha512-DRvCCqRt4krDATyxcEYVHHniCshGkSlDOAyZXp0APe1y9F3ZFlDnNKZSnGVtQVUPhjR/h5t4GeT8jCp/kUnfFw==",
		Program:   "vendor/x86_64-unknown-linux-musl/bin/codex",
	},
	"arm64": {
		Archive:   "@openai/codex/-/codex-0.177.4-linux-arm64.tgz",
		Integrity: "sha512-vjnkpPe0ZsQRgJSin3gjQ7pxkwXwjNKl6JCVna1aATurelz76ezktRGvjhkZY+T8GK/bGsjFiBgVAtOXt1nM1Q==",
		Program:   "vendor/aarch64-unknown-linux-musl/bin/codex",
	},
}}
