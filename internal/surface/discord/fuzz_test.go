package discord

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// offline names every channel and role with a mention, which must not count as one.
var offline = decoder{
	hosts:       Options{}.hosts,
	role:        func(string) gjson.Result { return gjson.Parse(`{"name":"<@7>"}`) },
	channelName: func(string) string { return "<@7>" },
}

func FuzzAnyPayloadIsDecodedAndOnlyDiscordsFilesAreTaken(f *testing.F) {
	f.Add(`{"content":"<@1> <@&2> <#3> <t:4:R> <a:b:5> </c d:6>\n>>> e","poll":{"answers":[{}],"results":{}}}`)
	f.Add(`{"attachments":[{"url":"https://cdn.discordapp.com/a?ex=ff"}],"sticker_items":[{"format_type":4}]}`)
	f.Add(`{"message_snapshots":[{"message":{"embeds":[{"image":{"url":"https://a.test","proxy_url":"%"}}]}}]}`)
	f.Add(`{"type":24,"referenced_message":{"components":[{"type":9,"accessory":{"type":13,"file":{}}}]}}`)
	f.Add(strings.Repeat(`{"type":17,"components":[`, 200))
	f.Fuzz(func(t *testing.T, payload string) {
		d := gjson.Parse(payload)
		m := header(d)
		offline.decode(&m, d)
		offline.decodeReplied(&m, d.Get("referenced_message"))
		for _, file := range m.Files {
			if !fileHost.MatchString(file.Address) || file.Expires.IsZero() {
				t.Fatalf("took %+v", file)
			}
		}
		if slices.ContainsFunc(m.Omitted, func(o chat.Omission) bool { return o.What == "" || o.Why == "" }) {
			t.Fatalf("an omission in %+v says too little", m.Omitted)
		}
	})
}

func FuzzOnlyTheSendersOwnWordsMentionAnyone(f *testing.F) {
	f.Add("```\n<@2>\n\n<@3> <#4> <@&5>")
	f.Fuzz(func(t *testing.T, text string) {
		const format = `{"content":"<@1> <#3> <@&4>","embeds":[{"description":TEXT}],"poll":{"question":{"text":TEXT}},
			"message_snapshots":[{"message":{"content":TEXT,"components":[{"type":10,"content":TEXT}]}}]}`
		d := gjson.Parse(strings.ReplaceAll(format, "TEXT", string(surface.JSON(text))))
		m := header(d)
		offline.decode(&m, d)
		if !slices.Equal(m.Mentions, []chat.PersonID{"1"}) || !m.Leading {
			t.Fatalf("got %+v", m)
		}
	})
}
