/** Juju's named offers, over `spec.offers`, which only says who may relate to each endpoint. No I/O. */
import type { Application } from '../../api/application.ts';
import type { Model } from '../../api/model.ts';
import { keepOnly, mapValues, own } from '../../api/records.ts';
import { entriesOn } from './annotations.ts';
import type { OfferAddress } from './names.ts';

export interface Offer extends OfferAddress {
  app: Application;
  endpoints: string[];
}

/** Endpoints that were offered in a manifest have no offer's name, so they go by the application's, as is Juju's default. */
export function offersOf(app: Application): Offer[] {
  const { name: application, namespace: model = '' } = app.metadata;
  const offered = Object.keys(app.spec.offers ?? {});
  const named = mapValues(entriesOn(app, 'offer'), (list) => list.split(',').filter((one) => offered.includes(one)));
  const unnamed = offered.filter((one) => !Object.values(named).flat().includes(one));
  const all = { ...named, [application]: [...(own(named, application) ?? []), ...unnamed] };
  const existing = keepOnly(all, (endpoints) => endpoints.length > 0);
  return Object.entries(existing).map(([name, endpoints]) => ({ model, name, app, endpoints }));
}

/** By its name in this model, each offer that the model has consumed. */
export const consumedBy = (model: Model): Record<string, OfferAddress> =>
  mapValues(entriesOn(model, 'saas'), (text) => {
    const [model = '', name = ''] = text.split('.');
    return { model, name };
  });

export const findOffer = (applications: Application[], { model, name }: OfferAddress): Offer | undefined =>
  applications.flatMap(offersOf).find((offer) => offer.model === model && offer.name === name);
