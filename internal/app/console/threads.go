package console

import (
	"net/http"
	"strings"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
)

func threadPath(id chat.ConversationID) string { return "/threads/" + string(id) }

func startConversation(v *visit) error {
	receipt, err := v.Ops.Start(v.ctx, v.by, ops.Send{Agent: v.value("agent"), Text: v.value("text"), Key: v.value("key")})
	return v.then(threadPath(receipt.ID), err)
}

func (v *visit) conversationID() chat.ConversationID {
	return chat.ConversationID(v.path("conversation"))
}

func send(v *visit) error {
	text := strings.ReplaceAll(v.value("text"), "\r\n", "\n")
	_, err := v.Ops.Send(v.ctx, v.by, ops.Send{To: v.conversationID(), Text: text, Key: v.value("key")})
	return v.stay(err)
}

func stopConversation(v *visit) error {
	_, err := v.Ops.Stop(v.ctx, v.by, v.conversationID())
	return v.stay(err)
}

func continueTurn(v *visit) error {
	return v.stay(v.Ops.Continue(v.ctx, v.by, v.conversationID(), chat.TurnID(v.value("turn"))))
}

func setBudget(v *visit) error {
	return v.then(threadPath(v.conversationID()), v.capConversation(v.conversationID()))
}

func forget(v *visit) error {
	gone, err := v.Ops.Forget(v.ctx, v.by, v.conversationID())
	if err != nil || len(gone.Copies) == 0 {
		return v.then("/threads", err)
	}
	if v.scripted() {
		return v.tell(http.StatusOK, outcome{Dialog: v.html(erasedDialog(gone.Copies))})
	}
	return v.show(frame{Title: "Erased"}, erasedPage(gone.Copies), nil)
}

func attachment(v *visit) error {
	return v.download(v.Ops.File(v.ctx, v.by, v.conversationID(), v.path("file")))
}

func messageFilePath(id chat.ConversationID, turn chat.TurnID, file string) string {
	return withQuery(threadPath(id)+"/message-files/"+file, "turn", string(turn))
}

func messageFile(v *visit) error {
	return v.download(v.Ops.MessageFile(v.ctx, v.by, v.conversationID(), chat.TurnID(v.value("turn")), v.path("file")))
}
