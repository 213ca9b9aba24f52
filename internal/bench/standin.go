package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/tidwall/gjson"
)

// standIn speaks Claude Code's protocol and answers at once, so that only Parley's time is measured.
func standIn() {
	const session = `"session_id":"00000000-0000-4000-8000-000000000000"`
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		line := gjson.ParseBytes(lines.Bytes())
		if line.Get("type").Str == "control_request" {
			fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%s}}`+"\n", line.Get("request_id").Raw)
			continue
		}
		fmt.Printf(`{"type":"stream_event",%s,"event":{"type":"content_block_delta","delta":{"text":"An answer."}}}`+"\n"+
			`{"type":"result",%[1]s,"user_message_uuids":[%s]}`+"\n", session, line.Get("uuid").Raw)
	}
}
