INSERT INTO conversations (id, surface, workspace, channel, thread, agent, app, place, private, once, created_at, updated_at) VALUES
    ('event', 'api', '', '', 'event', 'echo', '', 'trigger', FALSE, TRUE, 1, 1),
    ('teams', 'teams', 'T', '19:a', '1', 'echo', 'teams/echo', '19:a', FALSE, FALSE, 2, 2),
    ('fork', 'room', '', 'r', 'main', 'echo', 'room/echo', '#fork', FALSE, FALSE, 3, 3),
    ('slack', 'slack', 'T', 'C1', '1', 'echo', 'slack/echo', '#general', FALSE, FALSE, 4, 4),
    ('tick', 'api', '', '', 'tick', 'echo', '', 'trigger', FALSE, TRUE, 5, 5);

INSERT INTO inputs (id, conversation_id, message_id, kind, state, message, reason, sent_at) VALUES
    ('i1', 'event', 'm1', 'message', 'taken', '{"text":"Triage it.","about":"issue opened by ana"}', 'direct', 1),
    ('i2', 'tick', 'm2', 'message', 'taken', '{"text":"Write \"about\": nothing."}', 'direct', 1);

-- The first turn was held and released. The second asked its thread.
INSERT INTO turns (id, conversation_id, first_seq, speaker, ending, started_at) VALUES
    ('01900000-0000-7000-8000-000000000001', 'slack', 1, '{"id":"U1"}', 'answered', 1),
    ('01900000-0000-7000-8000-000000000002', 'slack', 6, '{"id":"U1"}', 'answered', 2);
INSERT INTO asks (id, conversation_id, turn_id, asked, form, arguments, speaker, starter, private, created_at, deadline_at) VALUES
    ('a1', 'slack', '01900000-0000-7000-8000-000000000001', '{}', '', '', 'slack:U1', '', TRUE, 1, 1),
    ('a2', 'slack', '01900000-0000-7000-8000-000000000002', '{}', '', '', 'slack:U1', '', FALSE, 2, 2);
INSERT INTO events (conversation_id, seq, turn_id, kind, body, created_at) VALUES
    ('slack', 1, '01900000-0000-7000-8000-000000000001', 'tool_ended', '{"id":"before"}', 1),
    ('slack', 2, '01900000-0000-7000-8000-000000000001', 'asked', '{"id":"a1"}', 1),
    ('slack', 3, '01900000-0000-7000-8000-000000000001', 'decided', '{"id":"a1","text":"hunter2"}', 1),
    ('slack', 4, '01900000-0000-7000-8000-000000000001', 'tool_ended', '{"id":"ask","output":"hunter2"}', 1),
    ('slack', 5, '01900000-0000-7000-8000-000000000001', 'text', '{"text":"Done."}', 1),
    ('slack', 6, '01900000-0000-7000-8000-000000000002', 'decided', '{"id":"a2","text":"blue"}', 2);

INSERT INTO turns (id, conversation_id, first_seq, speaker, ending, started_at)
SELECT id || '-fork', 'fork', first_seq, speaker, ending, started_at FROM turns;
INSERT INTO events (conversation_id, seq, turn_id, kind, body, created_at)
SELECT 'fork', seq, turn_id || '-fork', kind, body, created_at FROM events;
