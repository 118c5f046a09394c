import * as v from 'valibot';

export const ProductSchema = v.object({ id: v.number(), name: v.string(), price: v.number() });

export type Product = v.InferOutput<typeof ProductSchema>;
