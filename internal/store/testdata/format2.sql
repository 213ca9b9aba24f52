-- One conversation as storage format 2 holds it.
INSERT INTO conversations (id, surface, workspace, channel, thread, agent, app, place, private, runtime, memory, model, created_at, updated_at)
VALUES ('old', 'slack', 'T1', 'C1', '1.2', 'echo', 'slack/echo', '#general', FALSE, 'claude', 'its-memory', 'opus', 1000, 2000);
INSERT INTO turns (id, conversation_id, first_seq, speaker, reached_model, ending, started_at, ended_at)
VALUES ('t1', 'old', 1, '{"id":"U1"}', TRUE, 'answered', 1000, 2000);
INSERT INTO events (conversation_id, seq, turn_id, kind, body, created_at) VALUES ('old', 1, 't1', 'text', '{"text":"Hello."}', 1500);
INSERT INTO refused_hosts (conversation_id, host) VALUES ('old', 'example.com');
INSERT INTO calls (conversation_id, turn_id, agent, speaker, payer, tokens, micros, created_at)
VALUES ('old', 't1', 'echo', 'slack:U1', 'shared/anthropic/key', 160, 900, 86400001500);
INSERT INTO accounts (name, role) VALUES ('ana', 'owner');
