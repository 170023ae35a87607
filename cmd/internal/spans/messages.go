package spans

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

type message struct{ role, text string }

// input is [newsIn] for the messages that the attributes hold.
func (a attributes) input() (request, news string) {
	messages := a.messages([]string{"gen_ai.input.messages", "ai.prompt.messages", "ai.prompt"}, "llm.input_messages.%d.message.", "gen_ai.prompt.%d.")
	if messages == nil {
		whole := a.text("input.value", "traceloop.entity.input")
		messages = messagesIn(whole)
		if messages == nil {
			return whole, whole
		}
	}
	return newsIn(messages)
}

// newsIn returns what the user last said, and what is new to the model. Each call
// repeats the whole history, so that is only what follows the model's own last message.
func newsIn(messages []message) (request, news string) {
	var fresh []string
	for _, m := range messages {
		switch m.role {
		case "system", "developer":
		case "assistant", "ai", "model":
			fresh = nil
		case "user", "human":
			request = cmp.Or(m.text, request)
			fallthrough
		default:
			fresh = append(fresh, m.text)
		}
	}
	return request, strings.Join(fresh, "\n")
}

// output returns the model's last words, or else the tools that it asked for.
func (a attributes) output() string {
	messages := a.messages([]string{"gen_ai.output.messages"}, "llm.output_messages.%d.message.", "gen_ai.completion.%d.")
	if len(messages) > 0 {
		return messages[len(messages)-1].text
	}
	return cmp.Or(a.text("ai.response.text", "ai.response.object"), textOf(parse(a.text("ai.response.toolCalls"))), a.text("output.value", "traceloop.entity.output"))
}

// messages reads a list that is JSON under one of the keys, or is flattened into keys with one of the prefixes.
func (a attributes) messages(keys []string, prefixes ...string) []message {
	if messages := messagesIn(a.text(keys...)); messages != nil {
		return messages
	}
	flat := map[string]string{} // Get is a linear search, and a long history has thousands of keys
	for key, value := range a.All() {
		if strings.HasPrefix(key, "llm.") || strings.HasPrefix(key, "gen_ai.prompt.") || strings.HasPrefix(key, "gen_ai.completion.") {
			flat[key] = value.AsString()
		}
	}
	var messages []message
	for _, prefix := range prefixes {
		for i := 0; len(flat) > 0; i++ {
			at := fmt.Sprintf(prefix, i)
			m := message{flat[at+"role"], cmp.Or(flat[at+"content"], flat[at+"contents.0.message_content.text"])}
			if tool := cmp.Or(flat[at+"tool_calls.0.tool_call.function.name"], flat[at+"tool_calls.0.name"]); m.text == "" && tool != "" {
				m.text = steps.Calling(tool)
			}
			if m == (message{}) {
				break
			}
			messages = append(messages, m)
		}
	}
	return messages
}

// parse reads an attribute that should be JSON. Senders cut long ones short, and then it is nothing.
func parse(text string) gjson.Result {
	if text == "" || rawjson.Validate([]byte(text), envelope.MaxDepth) != nil {
		return gjson.Result{}
	}
	return gjson.Parse(text)
}

// messagesIn reads a list of messages, or an object that has one.
func messagesIn(text string) (messages []message) {
	list := parse(text)
	if prompt := list.Get("prompt"); list.IsObject() && prompt.Type == gjson.String {
		return []message{{"user", prompt.Str}}
	}
	if list.IsObject() {
		list = list.Get("messages")
	}
	for _, m := range list.Array() {
		if role := m.Get("role").Str; role != "" {
			messages = append(messages, message{role, cmp.Or(textOf(m.Get("parts")), textOf(m.Get("content")))})
		}
	}
	return messages
}

// textOf returns the words in a message's parts, or else its tools' results, or else the tools that it calls.
func textOf(parts gjson.Result) string {
	if parts.Type == gjson.String {
		return parts.Str
	}
	var words, results, tools []string
	for _, part := range parts.Array() {
		switch kind := strings.ReplaceAll(part.Get("type").Str, "-", "_"); {
		case kind == "text":
			words = append(words, cmp.Or(part.Get("content").Str, part.Get("text").Str))
		case kind == "tool_call_response", kind == "tool_result":
			results = append(results, cmp.Or(part.Get("response").String(), part.Get("result").String(), part.Get("output.value").String()))
		case kind == "tool_call", part.Get("toolName").Exists():
			tools = append(tools, cmp.Or(part.Get("name").Str, part.Get("toolName").Str))
		}
	}
	return cmp.Or(strings.TrimSpace(strings.Join(words, "\n")), strings.Join(results, "\n"), steps.Calling(tools...))
}
