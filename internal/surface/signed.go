package surface

import (
	"time"

	"parley/internal/domain/chat"
)

// SignedFile gives a file an address from which anyone can download it until it expires.
func SignedFile(f chat.File, address string, expires time.Time) chat.File {
	f.Ref = Digest(address)
	f.Address = address
	f.Expires = expires
	return f
}
