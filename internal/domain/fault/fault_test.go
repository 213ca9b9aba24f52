package fault

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func anthropic(kind, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q},"request_id":"req_1"}`, kind, message)
}

func openAI(kind, code, message string) string {
	return fmt.Sprintf(`{"error":{"message":%q,"type":%q,"param":null,"code":%q}}`, message, kind, code)
}

func bedrock(message string) string { return fmt.Sprintf(`{"message":%q}`, message) }

func vertex(code int, status, message string) string {
	return fmt.Sprintf(`[{"error":{"code":%d,"message":%q,"status":%q}}]`, code, message, status)
}

func failed(code, message string) string {
	return fmt.Sprintf(`{"type":"response.failed","response":{"error":{"code":%q,"message":%q}}}`, code, message)
}

const invalid = "invalid_request_error"

func TestFAULT1EachProvidersErrorsAreSortedByCause(t *testing.T) {
	type reply struct {
		status int
		body   string
	}
	for want, replies := range map[Cause][]reply{
		Down: {
			{0, ""},
			{529, anthropic("overloaded_error", "Overloaded")},
			{502, "<html><title>502 Bad Gateway</title></html>"},
			{408, bedrock("Model has timed out in processing the request.")},
			{424, bedrock("The system encountered an unexpected error during processing.")},
			{503, `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`},
		},
		RateLimited: {
			{429, anthropic("rate_limit_error", "This request would exceed the rate limit for your organization "+
				"of 30,000 input tokens per minute. Reduce the prompt length or the maximum tokens requested.")},
			{429, bedrock("Too many tokens, please wait before trying again.")},
			{429, vertex(429, "RESOURCE_EXHAUSTED", "Quota exceeded for online_prediction_requests_per_base_model")},
		},
		NoCredit: {
			{400, anthropic(invalid, "Your credit balance is too low to access the Anthropic API.")},
			{400, anthropic(invalid, "You have reached your specified API usage limits.")},
			{402, anthropic("billing_error", "")},
			{429, openAI("insufficient_quota", "insufficient_quota", "You exceeded your current quota.")},
			{429, `{"error":{"type":"usage_limit_reached","plan_type":"plus"}}`},
			{403, vertex(403, "PERMISSION_DENIED", "This API method requires billing to be enabled.")},
			{400, openAI("budget_exceeded", "400", "Budget has been exceeded! Current cost: 11.2, Max budget: 10.0")},
		},
		BadKey: {
			{401, anthropic("authentication_error", "invalid x-api-key")},
			{401, ""},
			{403, bedrock("The security token included in the request is expired")},
			{403, `{"Message":"Authentication failed: Please make sure your API Key is valid."}`},
		},
		Forbidden: {
			{403, anthropic("permission_error", "Your API key does not have permission to use the specified resource.")},
			{403, bedrock("User: arn:aws:iam::1:user/p is not authorized to perform: bedrock:InvokeModel")},
			{401, openAI(invalid, "", "You have insufficient permissions. Missing scopes: api.responses.write.")},
			{401, openAI("key_model_access_denied", "401", "key not allowed to access model.")},
		},
		UnknownModel: {
			{404, anthropic("not_found_error", "model: claude-unheard-of")},
			{400, openAI(invalid, "model_not_found", "The requested model 'x' does not exist.")},
			{404, `{"error":{"code":"DeploymentNotFound","message":"The API deployment does not exist."}}`},
			{400, bedrock("The provided model identifier is invalid.")},
			{400, `{"detail":"The 'x' model is not supported when using Codex with a ChatGPT account."}`},
			{404, `{"error":"model 'x' not found"}`},
		},
		TooLarge: {
			{413, anthropic("request_too_large", "Request exceeds the maximum size")},
			{413, "<html>413 Request Entity Too Large</html>"},
			{429, openAI("tokens", "rate_limit_exceeded", "Request too large for gpt-5 on tokens per min (TPM)")},
			{400, openAI(invalid, "string_above_max_length", "Invalid 'input[3].output': string too long.")},
		},
		ContextFull: {
			{400, anthropic(invalid, "prompt is too long: 200251 tokens > 200000 maximum")},
			{413, anthropic(invalid, "Prompt is too long")},
			{400, openAI(invalid, "context_length_exceeded", "Your input exceeds the context window of this model.")},
			{400, bedrock("Input is too long for requested model.")},
			{400, `{"error":{"code":400,"message":"the request exceeds the available context size"}}`},
			{500, `{"error":{"code":500,"message":"Context size has been exceeded.","type":"server_error"}}`},
			{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`},
		},
		BadMedia: {
			{400, anthropic(invalid, "Could not process image")},
			{400, anthropic(invalid, "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum")},
			{400, anthropic(invalid, "messages.2.content.0.pdf.source.base64.data: The PDF specified was not valid.")},
			{400, openAI(invalid, "invalid_value", "The image data you provided does not represent a valid image.")},
			{500, `{"error":{"code":500,"message":"image input is not supported","type":"server_error"}}`},
		},
		BadHistory: {
			{400, anthropic(invalid, "messages.1.content.0: Invalid `signature` in `thinking` block")},
			{400, anthropic(invalid, "messages.4: `tool_use` ids were found without `tool_result` blocks")},
			{400, openAI(invalid, "invalid_encrypted_content", "The encrypted content could not be verified.")},
			{400, openAI(invalid, "", "No tool output found for function call call_1.")},
			{404, openAI(invalid, "", "Item with id 'rs_1' not found.")},
		},
		Declined: {
			{400, anthropic(invalid, "Output blocked by content filtering policy")},
			{400, openAI(invalid, "invalid_prompt", "Your prompt was flagged as potentially violating our usage policy.")},
			{400, openAI("", "content_filter", "The response was filtered.")},
		},
		BadRequest: {
			{400, anthropic(invalid, "output_config.effort: Extra inputs are not permitted")},
			{400, openAI(invalid, "unsupported_value", "Unsupported value: 'xhigh' is not supported with this model.")},
			// What an error quotes of the request is no sign.
			{422, `{"detail":[{"msg":"Field required","input":"why is my credit balance too low?"}]}`},
		},
	} {
		for _, r := range replies {
			if got := Of(r.status, r.body); got != want {
				t.Errorf("%d %s is %q, want %q", r.status, r.body, got, want)
			}
		}
	}
}

func TestFAULT1ErrorsAndEarlyEndsInsideAnAnswerAreSorted(t *testing.T) {
	for want, events := range map[Cause][]string{
		None: {
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`,
			`{"type":"content_block_delta","delta":{"text":"overloaded_error refusal"}}`,
			`{"type":"response.completed","response":{"error":null,"output":[{"content":[{"type":"output_text"}]}]}}`,
			`{"object":"response","error":null,"incomplete_details":null}`,
			`{"choices":[{"delta":{"refusal":null},"finish_reason":"stop"}]}`,
			"[DONE]",
		},
		Down: {
			anthropic("overloaded_error", "Overloaded"),
			anthropic("api_error", "Internal server error"),
			failed("server_error", "An error occurred."),
			failed("server_is_overloaded", ""),
			`{"error":{"code":500,"message":"out of memory"}}`,
		},
		RateLimited: {
			anthropic("rate_limit_error", ""),
			failed("rate_limit_exceeded", "Please try again in 11s."),
			`{"type":"error","code":"too_many_requests","message":""}`,
		},
		NoCredit:    {failed("insufficient_quota", "")},
		ContextFull: {failed("context_length_exceeded", "")},
		Unknown:     {failed("unheard_of", "Something new.")},
		Declined: {
			`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`,
			`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`,
			`{"type":"response.completed","response":{"output":[{},{"content":[{"type":"refusal"}]}]}}`,
			`{"choices":[{"finish_reason":"content_filter"}]}`,
			failed("cyber_policy", ""),
		},
		Cut: {
			`{"type":"message","stop_reason":"max_tokens"}`,
			`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`,
			`{"choices":[{"finish_reason":"length"}]}`,
		},
	} {
		for _, e := range events {
			if got := OfAnswer([]byte(e)); got != want {
				t.Errorf("%s is %q, want %q", e, got, want)
			}
		}
	}
}

func TestFAULT1AnyErrorHasACause(t *testing.T) {
	pieces := []string{`{"error":`, `{"code":`, "[", "]", "}", `"message":`, `"é`, `"`, "429", "1e99", ",", "null"}
	rapid.Check(t, func(t *rapid.T) {
		body := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		if Of(rapid.IntRange(0, 999).Draw(t, "status"), body) == None {
			t.Fatal("it has none")
		}
		OfAnswer([]byte(body))
	})
}

func TestFAULT2TheGatewayOnlySharpensWhatTheProgramSays(t *testing.T) {
	for _, row := range []struct{ program, gateway, want Cause }{
		{Unknown, NoCredit, NoCredit},
		{BadRequest, BadMedia, BadMedia},
		{BadRequest, Down, BadRequest},
		{BadRequest, Unknown, BadRequest},
		{ContextFull, UnknownModel, ContextFull},
		{Exited, Forbidden, Exited},
		{Unknown, None, Unknown},
	} {
		if got := Agree(row.program, row.gateway); got != row.want {
			t.Errorf("%+v: got %q", row, got)
		}
	}
}
