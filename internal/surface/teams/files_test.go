package teams_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	st "parley/test/surfacetest"
	tt "parley/test/teamstest"
)

// sendFile posts a file in a channel, where Teams delivers the HTML and only Graph has the file.
func (r rig) sendFile(markup string, file json.RawMessage) []chat.Inbound {
	activity := gjson.ParseBytes(r.activity(tt.Standard, tt.Mention+" read", mentionSpan+" read"+markup))
	r.Archive(tt.Message{
		ID: activity.Get("id").Str, Conversation: activity.Get("conversation.id").Str, By: tt.Ana,
		HTML: tt.Mention + ` read<attachment id="1"></attachment>`, Attachments: []json.RawMessage{file},
	})
	r.Send([]byte(activity.Raw))
	return r.sink.Take()
}

const stub = `<attachment id="1"></attachment>`

func TestTEAMS3AFileInAChannelComesWithItsPostOrFollowsIt(t *testing.T) {
	listening(t, func(r rig) {
		r.FilesGranted.Store(true)
		got := r.sendFile(stub, r.Share(tt.Ana, "plan 1.txt"))
		same(t, st.Describe(got...), "post root mention file")
		same(t, r.fetched(got[0]), []string{"plan 1.txt: plan 1.txt"})

		got = r.sendFile("", r.Share(tt.Ana, "log.txt"))
		same(t, st.Describe(got...), "post root mention edit root mention file")
		same(t, got[1].Of, got[0].ID)
		same(t, got[1].Text, got[0].Text)
		same(t, r.fetched(got[1]), []string{"log.txt: log.txt"})
		r.Again()
		same(t, r.sink.Take()[1].ID, got[1].ID)
	})
}

func TestTEAMS3AnOrdinaryPostIsStoredBeforeGraphIsAsked(t *testing.T) {
	listening(t, func(r rig) {
		r.GraphDown.Store(true)
		done := make(chan string)
		go func() { done <- r.Say(tt.Ana, tt.Channel, tt.Mention+" hi") }()
		same(t, st.Describe(r.sink.Take()...), "post root mention")
		thread := <-done

		asked := r.GraphCalls.Load()
		r.Say(tt.Ben, thread, "among ourselves")
		r.Say(tt.Ana, tt.DM(tt.Ana), "in private")
		same(t, st.Describe(r.sink.Take()...), "post post direct")
		same(t, r.GraphCalls.Load(), asked)
	})
}

func TestTEAMS3AFileThatIsRefusedSaysWhatToDo(t *testing.T) {
	listening(t, func(r rig) {
		told := func(file json.RawMessage) string { return r.fetched(r.sendFile(stub, file)[0])[0] }
		contains(t, told(r.Share(tt.Ana, "a.txt")), "Files.Read.All", "in a DM")
		r.FilesGranted.Store(true)
		contains(t, told(r.Share(tt.Ben, "salaries.xlsx")), "only files that their sender uploaded")
		const elsewhere = `{"contentType":"reference","name":"a","contentUrl":%s,"content":%s}`
		contains(t, told(st.JSON(elsewhere, "https://acme.sharepoint.com/gone", "")), "no longer in SharePoint")
		forged := string(st.JSON(`{"downloadUrl":%s}`, r.URL+"/v3/attachments/other"))
		contains(t, told(st.JSON(elsewhere, "https://other.invalid/a", forged)), "not in SharePoint")

		// The last is how an older release stored a file in a channel.
		for _, ref := range []string{"https://other.invalid/a.png", "https://acme.sharepoint.com.invalid/a", "none:a"} {
			contains(t, r.fetched(chat.Inbound{Files: []chat.File{{Ref: ref}}})[0], "send it in a DM")
		}
	})
}

func TestTEAMS3AnAddressInAMessageCannotPointTheTokenElsewhere(t *testing.T) {
	listening(t, func(r rig) {
		graph := r.Options.GraphURL + "/v1.0"
		m := r.archived(tt.Message{HTML: `<img src="` + graph + `/users"><img src="` + graph +
			`/x/hostedContents/%2E%2E/$value"><img src="` + r.URL + `/v3/attachments/other">`})
		same(t, m.Files, nil)
		same(t, strings.Count(m.Text, "[image]("), 3)
		same(t, r.deliver("x", st.JSON(`{"contentType":"image/*","contentUrl":"hosted /users"}`)).Files, nil)

		member := r.Options.ServiceURL + "/v3/conversations/" + tt.Chat + "/members/" + tt.Ben
		m = r.deliver("x", st.JSON(`{"contentType":"image/*","contentUrl":%s}`, member))
		contains(t, r.fetched(m)[0], "gives the app no access")
	})
}

func TestTEAMS8WithoutTheConsentAFileIsNamedAsLeftOut(t *testing.T) {
	listening(t, func(r rig) {
		r.Consent.Store(false)
		got := r.sendFile(stub, r.Share(tt.Ana, "a.txt"))
		same(t, st.Describe(got...)+": "+omissions(got[0]), "post root mention: an attachment")
		contains(t, got[0].Omitted[0].Why, "ChannelMessage.Read.Group")

		pasted := `<img itemtype="http://schema.skype.com/AMSImage" src="https://x.example/imgo">`
		m := r.deliver(pasted, st.JSON(`{"contentType":"image/*","contentUrl":%s}`, r.URL+"/v3/attachments/shot"))
		same(t, r.fetched(m), []string{"image: shot"})
		same(t, m.Text+omissions(m), "")
	})
}
