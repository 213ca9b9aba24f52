# One set of SQL serves SQLite and PostgreSQL; docs/architecture.md lists the rules that keep it so.
version: "2"
sql:
  - engine: postgresql
    schema: internal/store/migrations
    queries: internal/store/queries
    gen:
      go:
        package: store
        out: internal/store
        sql_package: database/sql
        output_db_file_name: queries.gen.go
        output_models_file_name: models.gen.go
        output_files_suffix: .gen
        query_parameter_limit: 3
        omit_sqlc_version: true
        omit_unused_structs: true
        rename:
          event: EventRow
          note: NoteRow
          identity: Identity
          withheld: Withheld
          hold: Assignment
          once: OneShot
          basis: Base
          url: URL
        overrides:
          - {column: "*.*_at", go_type: {type: Time}}
          - {column: "*.conversation_id", go_type: parley/internal/domain/chat.ConversationID}
          - {column: conversations.id, go_type: parley/internal/domain/chat.ConversationID}
          - {column: "*.turn_id", go_type: parley/internal/domain/chat.TurnID}
          - {column: turns.id, go_type: parley/internal/domain/chat.TurnID}
          - {column: "*.message_id", go_type: parley/internal/domain/chat.MessageID}
          - {column: "*.app", go_type: parley/internal/domain/chat.AppID}
          - {column: apps.id, go_type: parley/internal/domain/chat.AppID}
          - {column: "*.agent", go_type: parley/internal/domain/chat.AgentID}
          - {column: "*.surface", go_type: parley/internal/domain/chat.Surface}
          - {column: "*.person", go_type: parley/internal/domain/chat.PersonID}
          - {column: "*.reason", go_type: parley/internal/domain/route.Reason}
          - {column: "*.message", go_type: {type: Inbound}}
          - {column: messages.kind, go_type: parley/internal/domain/chat.Kind}
          - {column: messages.post, go_type: parley/internal/domain/chat.MessageID}
          - {column: messages.origin, go_type: {type: Inbound}}
          - {column: messages.bot, go_type: parley/internal/domain/chat.PersonID}
          - {column: turns.speaker, go_type: {type: Person}}
          - {column: turns.ending, go_type: parley/internal/domain/event.Ending}
          - {column: events.kind, go_type: parley/internal/domain/event.Kind}
          - {column: inputs.kind, go_type: {type: InputKind}}
          - {column: inputs.detail, go_type: {type: RequestDetail}}
          - {column: inputs.state, go_type: {type: InputState}}
          - {column: deliveries.kind, go_type: {type: DeliveryKind}}
          - {column: deliveries.buttons, go_type: {type: Buttons}}
          - {column: conversations.statusline, go_type: parley/internal/domain/event.Statusline}
          - {column: conversations.follow, go_type: parley/internal/domain/route.Follow}
          - {column: "*.identity", go_type: parley/internal/domain/chat.Identity}
          - {column: calls.speaker, go_type: parley/internal/domain/chat.Identity}
          - {column: tickets.kind, go_type: {type: TicketKind}}
          - {column: payers.allowances, go_type: {type: Allowances}}
          - {column: conversations.state, go_type: {type: State}}
          - {column: bases.state, go_type: {type: BaseState}}
          - {column: bases.folders, go_type: {type: Words}}
          - {column: tokens.scopes, go_type: {type: Words}}
          - {column: tokens.agents, go_type: {type: Words}}
          - {column: remembered_approvals.cover, go_type: {type: Cover}}
          - {column: notes.body, go_type: {type: NoteBody}}
          - {column: note_offers.body, go_type: {type: NoteBody}}
          - {column: asks.asked, go_type: {type: Asked}}
          - {column: asks.outcome, go_type: {type: Outcome}}
          - {column: asks.speaker, go_type: parley/internal/domain/chat.Identity}
          - {column: asks.starter, go_type: parley/internal/domain/chat.Identity}
          - {column: "*.reader", go_type: parley/internal/domain/chat.Identity}
          - {column: spend.speaker, go_type: parley/internal/domain/chat.Identity}
          - {column: rooms.kind, go_type: {type: RoomKind}}
          - {column: rooms.roster, go_type: {type: Roster}}
          - {column: rooms.reply_mode, go_type: parley/internal/domain/route.ReplyMode}
          - {column: room_posts.id, go_type: parley/internal/domain/chat.MessageID}
          - {column: thread_marks.post, go_type: parley/internal/domain/chat.MessageID}
          - {column: room_posts.content, go_type: {type: Content}}
          - {column: audit.action, go_type: {type: AuditAction}}
          - {column: repo_changes.state, go_type: {type: RepoState}}
          - {column: changes.state, go_type: {type: ChangesState}}
          - {column: conversations.parent, go_type: parley/internal/domain/chat.ConversationID}
          - {column: rounds.state, go_type: {type: RoundState}}
          - {column: rounds.heard, go_type: parley/internal/domain/chat.MessageID}
          - {column: children.state, go_type: {type: ChildState}}
          - {column: schedule_runs.outcome, go_type: {type: RunOutcome}}
          - {column: pulls.state, go_type: parley/internal/domain/forge.State}
          - {column: pull_comments.state, go_type: {type: CommentState}}
          - {column: conversations.follow_pulls, go_type: {type: Switch}}
