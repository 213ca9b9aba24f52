package fault

import "github.com/tidwall/gjson"

// OfAnswer sorts one event of a stream, or a whole answer, that came with a status of success. It is None unless that
// is an error, or ends the answer early.
func OfAnswer(data []byte) Cause {
	get := func(path string) gjson.Result { return gjson.GetBytes(data, path) }
	switch get("type").Str {
	case "error", "response.failed":
		return Of(0, string(data))
	case "message":
		return OfStop(get("stop_reason").Str)
	case "message_delta":
		return OfStop(get("delta.stop_reason").Str)
	case "response.incomplete", "response.completed":
		return ofResponse(get("response"))
	case "response.refusal.done":
		return Declined
	case "":
		// Chat completions, and whole responses, have no type.
		if failure := get("error"); failure.IsObject() || failure.Str != "" {
			return Of(0, string(data))
		}
		choice := get("choices.0")
		if !choice.Exists() {
			return ofResponse(gjson.ParseBytes(data))
		}
		if choice.Get("delta.refusal").Str != "" || choice.Get("message.refusal").Str != "" {
			return Declined
		}
		return OfStop(choice.Get("finish_reason").Str)
	default:
		return None
	}
}

func ofResponse(response gjson.Result) Cause {
	for _, item := range response.Get("output").Array() {
		if item.Get(`content.#(type=="refusal")`).Exists() {
			return Declined
		}
	}
	return OfStop(response.Get("incomplete_details.reason").Str)
}

// OfStop sorts the reason for which a model stopped, in any provider's words. It is None if the model had finished.
func OfStop(reason string) Cause {
	switch reason {
	case "refusal", "content_filter", "guardrail_intervened":
		return Declined
	case "max_tokens", "max_output_tokens", "length", "model_context_window_exceeded":
		return Cut
	default:
		return None
	}
}
