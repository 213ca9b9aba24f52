package store

import "parley/internal/domain/chat"

// Remembered is watched in place of a conversation, for any remembered approval that comes or goes.
const Remembered chat.ConversationID = "remembered"
