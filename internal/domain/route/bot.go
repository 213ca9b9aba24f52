package route

import (
	"cmp"
	"slices"

	"parley/internal/domain/chat"
)

const (
	// DefaultBotRate is how many of one bot's messages an agent takes in an hour, unless the owner says otherwise.
	DefaultBotRate = 10
	// MaxBotsInARow is how many messages a conversation takes from bots before a person must write.
	MaxBotsInARow = 5
)

// NamedBot addresses the agent. The other reasons here do not.
const (
	NamedBot       Reason = "named_bot"
	FromAgent      Reason = "from_agent"
	BotNoMention   Reason = "bot_no_mention"
	BotCommand     Reason = "bot_command"
	BotAsPerson    Reason = "bot_as_person"
	BotTooOld      Reason = "bot_too_old"
	BotOverRate    Reason = "bot_over_rate"
	BotNeedsPerson Reason = "bot_needs_person"
)

// Bots says which bots and workflows may start an agent's turns. The zero value lets none.
type Bots struct {
	Named []chat.PersonID
	// PerHour is zero for DefaultBotRate.
	PerHour int
}

// Names reports whether the owner has named a bot.
func (b Bots) Names(bot chat.PersonID) bool { return slices.Contains(b.Named, bot) }

// Limit is NamedBot if there is room for one more message. lastHour counts those taken from the same bot, and inARow
// those that the conversation has taken from any bot since a person last wrote to it.
func (b Bots) Limit(lastHour, inARow int) Reason {
	switch {
	case lastHour >= cmp.Or(b.PerHour, DefaultBotRate):
		return BotOverRate
	case inARow >= MaxBotsInARow:
		return BotNeedsPerson
	default:
		return NamedBot
	}
}

// bot is Address for a bot's message. Following a thread does not count, or each answer could draw a reply that asks
// for another.
func (f Facts) bot(m chat.Inbound) Reason {
	switch {
	case m.Sender.ID == f.Self, slices.Contains(f.Agents, m.Sender.ID):
		return FromAgent
	case !f.Bots.Names(m.Sender.ID):
		return FromBot
	case m.Kind == chat.Stop:
		return BotCommand
	}
	why := f.post(m)
	if why == Mentioned || why == Direct || why == Watched {
		return NamedBot
	}
	return BotNoMention
}

var botSentences = map[Reason]string{
	NamedBot:  "It is from a bot that AGENT's `allow_bots` setting names.",
	FromBot:   "AGENT left it alone because a bot or an app posted it, which its `allow_bots` setting does not name.",
	FromAgent: "AGENT left it alone because one of Parley's agents posted it, and those can never start a turn.",
	BotNoMention: "AGENT left it alone because a bot must mention AGENT, write to it directly, " +
		"or post at the top of a channel that AGENT alone watches.",
	BotCommand:  "AGENT left it alone because it is a command, and a bot can give none.",
	BotAsPerson: "AGENT left it alone because an app posted it in a person's name, which `allow_bots` cannot allow.",
	BotTooOld:   "AGENT left it alone because it is from a bot, and was over an hour old when it arrived.",
	BotOverRate: "AGENT left it alone because that bot had used up its `bot_rate` for the hour.",
	BotNeedsPerson: "AGENT left it alone because it had taken 5 messages in a row from bots in that thread. " +
		"It takes more once a person has written to it there.",
}
