package preview

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// ownCookies are the ways in which the names of Parley's cookies begin.
var ownCookies = []string{"parley_", "__host-parley_"}

// fromProxies begin the headers with which the proxies in front of Parley, and its nodes, vouch for a request.
var fromProxies = []string{
	"parley-", "x-forwarded-", "x-real-ip", "x-auth-request-", "cf-access-", "x-goog-iap-", "x-amzn-oidc-",
}

// beyondTheOrigin begin the headers of an answer that would act on the whole site, or on a proxy in front of Parley.
var beyondTheOrigin = []string{
	"clear-site-data", "alt-svc", "strict-transport-security", "x-accel-", "x-sendfile", "surrogate-control",
	"cdn-cache-control", "cloudflare-cdn-cache-control",
}

func beginsWithAny(text string, prefixes []string) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func dropHeaders(h http.Header, prefixes []string) {
	maps.DeleteFunc(h, func(name string, _ []string) bool { return beginsWithAny(name, prefixes) })
}

// rewriteRequest makes a request look as if a browser in the sandbox had sent it, since dev servers refuse other hosts
// and origins. It is for a request that is not FromElsewhere.
func (o Origin) rewriteRequest(r *http.Request) {
	r.Host = fmt.Sprintf("localhost:%d", o.Port)
	dropHeaders(r.Header, fromProxies)
	if r.Header.Get("Origin") != "" {
		r.Header.Set("Origin", "http://"+r.Host)
	}
	if path, ok := strings.CutPrefix(r.Referer(), o.String()+"/"); ok {
		r.Header.Set("Referer", "http://"+r.Host+"/"+path)
	}

	// Go's own parser would drop the cookies that it finds malformed, which a server may want all the same.
	cookies := strings.Split(strings.Join(r.Header.Values("Cookie"), "; "), ";")
	cookies = slices.DeleteFunc(cookies, func(pair string) bool { return beginsWithAny(pair, ownCookies) })
	r.Header.Del("Cookie")
	if kept := strings.TrimSpace(strings.Join(cookies, ";")); kept != "" {
		r.Header.Set("Cookie", kept)
	}
}

// rewriteResponse keeps an answer to its own origin, and to the person who asked.
func (o Origin) rewriteResponse(h http.Header) {
	dropHeaders(h, beyondTheOrigin)
	cookies := h.Values("Set-Cookie")
	h.Del("Set-Cookie")
	for _, cookie := range cookies {
		// A cookie without a name is sent back as its bare value, which could pass for a name.
		if !beginsWithAny(strings.TrimLeft(cookie, "= \t"), ownCookies) {
			h.Add("Set-Cookie", withoutDomain(cookie))
		}
	}
	if location := h.Get("Location"); location != "" {
		h.Set("Location", o.outward(location))
	}
	// A shared cache would serve anyone, and the browser's own would outlast the person's access.
	caching := "private, no-cache"
	if strings.Contains(strings.Join(h.Values("Cache-Control"), ","), "no-store") {
		caching = "no-store"
	}
	h.Set("Cache-Control", caching)
	h.Set("X-Accel-Buffering", "no")
	h.Add("Content-Security-Policy", "frame-ancestors 'self'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	// This takes document.domain from the page, with which it could join another on the site.
	h.Set("Origin-Agent-Cluster", "?1")
}

func withoutDomain(cookie string) string {
	parts := strings.Split(cookie, ";")
	attributes := slices.DeleteFunc(parts[1:], func(part string) bool { return beginsWithAny(part, []string{"domain"}) })
	return strings.Join(append(parts[:1], attributes...), ";")
}

// outward turns an address on the sandbox's localhost into that of its preview.
func (o Origin) outward(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || !isLocal(parsed.Hostname()) || strings.HasSuffix(parsed.Hostname(), ".localhost") {
		return address
	}
	port, ok := ParsePort(parsed.Port())
	if !ok {
		return address
	}
	o.Port = port
	parsed.Scheme = o.scheme
	parsed.Host = o.Target.String() + "." + o.rest
	return parsed.String()
}
