package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// call makes a request and waits for its response. The caller does not hold the lock.
func call[Response, Request any](ctx context.Context, s *session, method string, request Request) (Response, error) {
	var response Response
	result, err := stdio.Call(ctx, &s.rpc, method, request)
	if err != nil {
		return response, err
	}
	// Some programs answer null where a response has only optional fields.
	if len(result) == 0 || string(result) == "null" {
		return response, nil
	}
	if err := json.Unmarshal(result, &response); err != nil {
		return response, fmt.Errorf("%s: %w", method, err)
	}
	return response, nil
}

// open greets the program, and starts or resumes the conversation.
func (s *session) open(ctx context.Context, spec runtime.Spec, folder string) error {
	// The client offers no files and no terminal, so the program uses its own, inside the sandbox.
	hello, err := call[sdk.InitializeResponse](ctx, s, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		ClientInfo:      &sdk.Implementation{Name: "parley", Version: "1"},
	})
	if err != nil {
		return err
	}
	if theirs := hello.ProtocolVersion; theirs != sdk.ProtocolVersionNumber {
		return fmt.Errorf("it speaks version %d of the protocol, and Parley %d", theirs, sdk.ProtocolVersionNumber)
	}
	id, options, err := s.attach(ctx, spec, folder, hello.AgentCapabilities)
	if err != nil {
		return err
	}
	s.Lock()
	s.id = id
	s.takesImages = hello.AgentCapabilities.PromptCapabilities.Image
	s.Unlock()
	return s.chooseModel(ctx, spec.Model, options)
}

// attach makes a new session, or takes up the one that spec remembers. It returns the session's id and settings.
func (s *session) attach(
	ctx context.Context, spec runtime.Spec, folder string, can sdk.AgentCapabilities,
) (sdk.SessionId, []sdk.SessionConfigOption, error) {
	id := sdk.SessionId(spec.Memory)
	servers := []sdk.McpServer{}
	if can.McpCapabilities.Http {
		headers := []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + spec.Token}}
		tools := &sdk.McpServerHttpInline{Type: "http", Name: "parley", Url: spec.ToolsURL, Headers: headers}
		servers = append(servers, sdk.McpServer{Http: tools})
	}
	switch {
	case id == "":
		request := sdk.NewSessionRequest{Cwd: folder, McpServers: servers}
		made, err := call[sdk.NewSessionResponse](ctx, s, sdk.AgentMethodSessionNew, request)
		return made.SessionId, made.ConfigOptions, err
	case can.SessionCapabilities.Resume != nil:
		request := sdk.ResumeSessionRequest{SessionId: id, Cwd: folder, McpServers: servers}
		resumed, err := call[sdk.ResumeSessionResponse](ctx, s, sdk.AgentMethodSessionResume, request)
		return id, resumed.ConfigOptions, err
	case can.LoadSession:
		// A load replays the history, which no turn is there to hear.
		request := sdk.LoadSessionRequest{SessionId: id, Cwd: folder, McpServers: servers}
		loaded, err := call[sdk.LoadSessionResponse](ctx, s, sdk.AgentMethodSessionLoad, request)
		return id, loaded.ConfigOptions, err
	}
	return "", nil, runtime.ErrMemoryLost
}

// gaveUpOpening reports whether open failed with err because the program refused, or ended, before it had a session.
func (s *session) gaveUpOpening(err error) bool {
	s.Lock()
	defer s.Unlock()
	_, refused := errors.AsType[*stdio.RPCError](err)
	return s.id == "" && (refused || s.Err() != nil)
}

// chooseModel sets the model, where the program offers that. A choice may have its provider's name before it.
func (s *session) chooseModel(ctx context.Context, model string, options []sdk.SessionConfigOption) error {
	i := slices.IndexFunc(options, func(o sdk.SessionConfigOption) bool {
		return o.Select != nil && valueOf(o.Select.Category) == sdk.SessionConfigOptionCategoryModel
	})
	if i < 0 || model == "" {
		return nil
	}
	setting := options[i].Select
	choices := choicesOf(setting.Options)
	prefixed := slices.IndexFunc(choices, func(choice string) bool { return strings.HasSuffix(choice, "/"+model) })
	if prefixed >= 0 && !slices.Contains(choices, model) {
		model = choices[prefixed]
	}
	request := sdk.SetSessionConfigOptionValueId{
		SessionId: s.id, ConfigId: setting.Id, Value: sdk.SessionConfigValueId(model),
	}
	_, err := stdio.Call(ctx, &s.rpc, sdk.AgentMethodSessionSetConfigOption, request)
	return err
}

// choicesOf lists the values that a setting can take, whether or not they come in groups.
func choicesOf(options sdk.SessionConfigSelectOptions) []string {
	var values []string
	for _, choice := range valueOf(options.Ungrouped) {
		values = append(values, string(choice.Value))
	}
	for _, group := range valueOf(options.Grouped) {
		for _, choice := range group.Options {
			values = append(values, string(choice.Value))
		}
	}
	return values
}
