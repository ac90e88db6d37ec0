# Paste this at https://api.slack.com/apps, under Create New App, From a manifest. See docs/slack.md.
display_information:
  name: threadgate
  description: Answers questions about your repositories, and changes them only when you confirm
features:
  bot_user:
    display_name: threadgate
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  # The agent pane, suggested prompts and the stop button.
  agent_view:
    agent_description: Ask about a repository, or ask for a change. Nothing changes until someone presses Confirm.
  shortcuts:
    - name: Send to threadgate
      type: message
      callback_id: send_to_threadgate
      description: Hand this message to the bot, in your DM with it
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - assistant:write
      - chat:write
      - commands # The message shortcut.
      - files:read
      - files:write
      - im:write # Writing first to an approver.
      - users:read # Display names, and telling members from guests.
      # Follow-ups in threads, context, and catching up after an outage.
      - channels:history
      - groups:history
      - im:history
      - mpim:history
      # Which channels the bot is in, and which are shared with another organisation.
      - channels:read
      - groups:read
      - im:read
      - mpim:read
settings:
  # For webhooks, make this false and fill in both request_url lines.
  socket_mode_enabled: true
  event_subscriptions:
    # request_url: https://bot.example.com/webhooks/slack
    bot_events:
      - agent_session_stopped
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
    # request_url: https://bot.example.com/webhooks/slack
  org_deploy_enabled: false
  token_rotation_enabled: false
