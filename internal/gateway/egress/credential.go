package egress

// Credential is a header that the proxy adds to each request for one host.
type Credential struct {
	// Host is a name, with a port unless that is 443.
	Host string
	// Header and Value are such as "Authorization" and "Bearer …".
	Header, Value string
}
