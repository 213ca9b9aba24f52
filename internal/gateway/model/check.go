package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
)

// ErrRefused means that the provider does not accept a key.
var ErrRefused = errors.New("the provider refused the key")

// Check asks the provider whether it knows a login's key, by a request that costs nothing.
func Check(ctx context.Context, transport http.RoundTripper, l Login) error {
	probe := l.Protocol.probe()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, probe.path, nil)
	if err != nil {
		return err
	}
	maps.Copy(req.Header, probe.header)
	resp, err := loginTransport{login: l, next: transport}.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return ErrRefused
	case resp.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("the provider answered %s", resp.Status)
	default:
		// A key that may not list models, or a relay that has no list, can still be good for calls.
		return nil
	}
}
