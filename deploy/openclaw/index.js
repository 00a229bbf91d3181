import { Client } from "./client.js";
import { providerOf } from "./provider.js";
import { describeStatus, statusOf } from "./status.js";
import { toolsOf } from "./tools.js";

export default {
  id: "rx",
  name: "rx",
  description: "Hand goals to rx, search its memory, and use its models.",
  register(api) {
    // OpenClaw has filled in the manifest's defaults.
    const { url, contextWindow } = api.pluginConfig;
    const client = new Client(url);

    api.registerProvider(providerOf(client, contextWindow));
    for (const tool of toolsOf(client)) api.registerTool(tool);

    api.registerCommand({
      name: "rx",
      description: "Show the rx server, and the goals that run or wait.",
      handler: async () => ({
        text: await statusOf(client).then(describeStatus, (error) => error.message),
      }),
    });

    const description = "Look at the rx server";
    api.registerCli(
      ({ program }) => {
        program
          .command("rx")
          .description(description)
          .command("status")
          .description("Show the server, and the goals that run or wait")
          .option("--json", "Print JSON")
          .action(async ({ json }) => {
            try {
              const status = await statusOf(client);
              process.stdout.write(`${json ? JSON.stringify(status) : describeStatus(status)}\n`);
            } catch (error) {
              process.stderr.write(`${error.message}\n`);
              process.exitCode = 1;
            }
          });
      },
      { descriptors: [{ name: "rx", description, hasSubcommands: true }] },
    );
  },
};
