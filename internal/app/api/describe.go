package api

import (
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"parley/internal/app/resource"
	"parley/internal/domain/event"
)

const descriptionPath = "/openapi.json"

// maxBody leaves room for a text at its limit in which JSON escapes every byte.
const maxBody = 7 * resource.MaxText

func describe(mux *http.ServeMux) huma.API {
	cfg := huma.DefaultConfig("Parley", "1")
	// The stock documentation page loads scripts from elsewhere, and the hook adds a field to every body.
	cfg.DocsPath, cfg.SchemasPath = "", ""
	cfg.CreateHooks = nil
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	cfg.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.PkgPath() == reflect.TypeFor[event.Event]().PkgPath() {
			return "Event" + t.Name()
		}
		return huma.DefaultSchemaNamer(t, hint)
	})
	return humago.New(mux, cfg)
}

// operation describes a route, given as "METHOD /path". The scopes are for readers: ops checks them.
func operation(id, route, summary string, scopes ...resource.Scope) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	needed := []string{}
	for _, scope := range scopes {
		needed = append(needed, string(scope))
	}
	return huma.Operation{
		OperationID:  id,
		Method:       method,
		Path:         path,
		Summary:      summary,
		MaxBodyBytes: maxBody,
		Security:     []map[string][]string{{"token": needed}},
	}
}

// eventSchema describes the data of one server-sent event.
func eventSchema(api huma.API) *huma.Schema {
	all := &huma.Schema{}
	for _, body := range event.Bodies() {
		all.OneOf = append(all.OneOf, &huma.Schema{
			Type:     huma.TypeObject,
			Required: []string{"seq", "at", "kind", "body"},
			Properties: map[string]*huma.Schema{
				"seq":  {Type: huma.TypeInteger},
				"turn": {Type: huma.TypeString},
				"at":   {Type: huma.TypeString, Format: "date-time"},
				"kind": {Type: huma.TypeString, Const: string(body.Kind())},
				"body": api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(body), true, ""),
			},
		})
	}
	return all
}

// success describes the response of a route that does not answer with JSON.
func success(mediaType, description string, schema *huma.Schema) map[string]*huma.Response {
	content := map[string]*huma.MediaType{mediaType: {Schema: schema}}
	return map[string]*huma.Response{"200": {Description: description, Content: content}}
}
