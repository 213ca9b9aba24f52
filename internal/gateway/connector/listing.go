package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/domain/chat"
	"parley/internal/gateway/tools"
	"parley/internal/gateway/tools/repair"
)

const (
	maxTools = 200
	// maxListed bounds the reading of a list that has no end.
	maxListed = 5 * maxTools
	maxName   = 256
	// maxWords bounds each text that a listing keeps. The agent gets less, once secrets have been masked.
	maxWords = 64 << 10
)

// Listing is what a server offers.
type Listing struct {
	Tools   []tools.Tool
	LeftOut []LeftOut

	// listResources and readResource are the names of the tools that stand for the server's resources, if it has any.
	listResources, readResource string
	at                          time.Time
}

// LeftOut is a tool that cannot be offered.
type LeftOut struct {
	Name string
	Why  error
}

var errTooMany = fmt.Errorf("only a server's first %d tools are offered", maxTools)

func (l *Link) list(ctx context.Context, s *session) (Listing, error) {
	listing := Listing{at: time.Now()}
	hello := s.InitializeResult()
	abilities := cmp.Or(hello.Capabilities, &mcp.ServerCapabilities{})
	for t, err := range s.Tools(ctx, nil) {
		onlyResources := abilities.Tools == nil && abilities.Resources != nil
		if err != nil && !onlyResources {
			return Listing{}, err
		}
		if err != nil || len(listing.Tools)+len(listing.LeftOut) == maxListed {
			break
		}
		if err := listing.add(t); err != nil {
			listing.LeftOut = append(listing.LeftOut, LeftOut{Name: chat.Clip(t.Name, maxName), Why: err})
		}
	}
	if abilities.Resources != nil {
		listing.addResourceTools(l.Name)
	}
	instructions := chat.Clip(hello.Instructions, maxWords)
	for i := range listing.Tools {
		listing.Tools[i].Server = l.Name
		listing.Tools[i].Instructions = instructions
	}
	return listing, nil
}

func (l *Listing) add(t *mcp.Tool) error {
	switch _, repeated := l.find(t.Name); {
	case len(l.Tools) == maxTools:
		return errTooMany
	case t.Name == "" || len(t.Name) > maxName:
		return fmt.Errorf("its name is empty or over %d bytes", maxName)
	case repeated:
		return errors.New("an earlier tool has its name")
	}
	schema, _ := json.Marshal(t.InputSchema) // it was read from JSON
	repaired, err := repair.Of(schema)
	if err != nil {
		return err
	}
	l.Tools = append(l.Tools, tools.Tool{
		Name:        t.Name,
		Description: chat.Clip(cmp.Or(t.Description, t.Title), maxWords),
		Schema:      inOrder(schema),
		Repaired:    repaired,
		ReadOnly:    t.Annotations != nil && t.Annotations.ReadOnlyHint,
	})
	return nil
}

func (l *Listing) find(name string) (tools.Tool, bool) {
	if i := slices.IndexFunc(l.Tools, func(t tools.Tool) bool { return t.Name == name }); i >= 0 {
		return l.Tools[i], true
	}
	return tools.Tool{}, false
}
