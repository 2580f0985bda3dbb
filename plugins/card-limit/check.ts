import { type Api, Plugin } from "restest-plugin";

const plugin = new Plugin("card-limit");

plugin.check("no-overspending", (api: Api): void => {
  const card = api.call("POST /gift-cards", { "body.amount": 50 });
  const charge = { cardId: card.json.id, "body.amount": 30 };
  api.call("POST /gift-cards/{cardId}/charges", charge);
  api.expectRefused(api.send("POST /gift-cards/{cardId}/charges", charge), "a card of 50 paid 30 twice");
});

plugin.run();
